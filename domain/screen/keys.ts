import { Failure } from "../../ports/failure.js";
import { type Chord, type Modifier, MODIFIERS, NAMED_KEYS } from "../../ports/keys.js";

const MAX_CHORD_CHARS = 200;

const MODIFIER_NAMES = new Map<string, Modifier>([
  ...MODIFIERS.map((name) => [name, name] as const),
  ["control", "ctrl"],
  ["ctl", "ctrl"],
  ["option", "alt"],
  ["opt", "alt"],
  ["win", "super"],
  ["windows", "super"],
  ["cmd", "super"],
  ["command", "super"],
  ["meta", "super"],
]);

const ALIASES = {
  enter: "Return",
  kpenter: "Return",
  esc: "Escape",
  del: "Delete",
  ins: "Insert",
  spacebar: "space",
  pgup: "Page_Up",
  prior: "Page_Up",
  pgdn: "Page_Down",
  pgdown: "Page_Down",
  next: "Page_Down",
  arrowup: "Up",
  arrowdown: "Down",
  arrowleft: "Left",
  arrowright: "Right",
  uparrow: "Up",
  downarrow: "Down",
  leftarrow: "Left",
  rightarrow: "Right",
  printscreen: "Print",
  prtsc: "Print",
  contextmenu: "Menu",
  apps: "Menu",
  plus: "+",
  minus: "-",
  equal: "=",
  equals: "=",
  comma: ",",
  period: ".",
  slash: "/",
  backslash: "\\",
  semicolon: ";",
  apostrophe: "'",
  grave: "`",
  bracketleft: "[",
  bracketright: "]",
  underscore: "_",
};

const fold = (name: string): string => name.toLowerCase().replace(/[\s_]/g, "");

const KEY_NAMES = new Map<string, string>([
  ...NAMED_KEYS.map((name) => [fold(name), name] as const),
  ...Array.from({ length: 24 }, (_, index) => [`f${index + 1}`, `F${index + 1}`] as const),
  ...Object.entries(ALIASES),
]);

const SPELLING =
  `Give one key, after any of ${MODIFIERS.join(", ")}, joined by "+", such as "ctrl+shift+t". ` +
  `A key is one character, F1 to F24, or one of ${NAMED_KEYS.join(", ")}.`;

/** What was sent may be text meant for typing, so the message never repeats it. */
const notAChord = (why: string): Failure => new Failure(`No key was pressed: ${why}. ${SPELLING}`);

/** X11 spells the left and right modifiers `Control_L` and `Super_R`. */
const modifierOf = (name: string): Modifier | undefined => MODIFIER_NAMES.get(fold(name.replace(/_[lr]$/i, "")));

const isCharacter = (text: string): boolean => /^[^\p{C}\s]$/u.test(text);

/** Splits off the leading modifiers. The rest stays whole, so the key itself can be `+` or `-`. */
function splitModifiers(spelled: string): { held: Set<Modifier>; rest: string } {
  const held = new Set<Modifier>();
  for (let rest = spelled; ;) {
    const [prefix = "", name = ""] = /^(\w+)(?:\s*[+-]\s*(?=\S)|$)/.exec(rest) ?? [];
    const modifier = modifierOf(name);
    if (!modifier) return { held, rest };
    held.add(modifier);
    rest = rest.slice(prefix.length);
  }
}

/**
 * Reads a chord such as `ctrl+shift+Page_Up`, in any case and with stray spaces.
 * Throws a `Failure` that teaches the spelling.
 */
export function parseChord(text: string): Chord {
  if (text.length > MAX_CHORD_CHARS) throw notAChord("that is too long for a key");
  const spelled = text === " " ? "space" : text === "\n" ? "Return" : text === "\t" ? "Tab" : text.trim();
  if (spelled === "") throw notAChord("the key is empty");
  const { held, rest } = splitModifiers(spelled);
  let key: string | undefined;
  if (isCharacter(rest)) {
    key = isCharacter(rest.toLowerCase()) ? rest.toLowerCase() : rest;
    // "A" alone is the capital, while "Ctrl+A" is how menus write ctrl+a.
    if (held.size === 0 && key !== rest) held.add("shift");
  } else if (rest !== "") {
    key = KEY_NAMES.get(fold(rest.replaceAll("-", "")));
    if (key === undefined)
      throw notAChord(held.size > 0 ? "what follows the modifiers is not one known key" : "that is not a known key");
  }
  return { modifiers: MODIFIERS.filter((modifier) => held.has(modifier)), key };
}

export function formatChord({ modifiers, key }: Chord): string {
  return [...modifiers, ...(key === undefined ? [] : [key])].join("+");
}
