import type { KeyInput, Page } from "puppeteer-core";
import { Failure } from "../../ports/failure.js";
import type { Chord, Modifier } from "../../ports/keys.js";
import { attempt, ignore } from "./deadline.js";
import { FRAME_MS, type PageFrame, privateWorld, runInPage, sessionOf } from "./frames.js";

const MODIFIER_KEYS: Record<Modifier, KeyInput> = { ctrl: "Control", alt: "Alt", shift: "Shift", super: "Meta" };

const DOM_NAMES: Readonly<Record<string, KeyInput>> = {
  Return: "Enter",
  BackSpace: "Backspace",
  Page_Up: "PageUp",
  Page_Down: "PageDown",
  space: "Space",
  Up: "ArrowUp",
  Down: "ArrowDown",
  Left: "ArrowLeft",
  Right: "ArrowRight",
  Caps_Lock: "CapsLock",
  Print: "PrintScreen",
  Menu: "ContextMenu",
};

/** On macOS these belong to the menu bar, which the protocol's key events never reach. */
const EDITING_COMMANDS: Readonly<Record<string, string>> = {
  a: "SelectAll",
  c: "Copy",
  x: "Cut",
  v: "Paste",
  z: "Undo",
};

async function strike(page: Page, { modifiers, key = "" }: Chord): Promise<void> {
  const shifted = modifiers.includes("shift");
  if (/^[\x21-\x7e]+$/.test(key)) {
    const name = DOM_NAMES[key] ?? ((shifted && key.length === 1 ? key.toUpperCase() : key) as KeyInput);
    const command = modifiers.join() === "super" ? EDITING_COMMANDS[key] : undefined;
    return page.keyboard.press(name, { commands: command ? [command] : undefined });
  }
  // Puppeteer knows the keys of a US keyboard only.
  if (key === "") return;
  const text = shifted ? key.toUpperCase() : key;
  const session = sessionOf(page.mainFrame());
  await session.send("Input.dispatchKeyEvent", { type: "keyDown", key: text, text });
  await session.send("Input.dispatchKeyEvent", { type: "keyUp", key: text });
}

/**
 * Steps through the history, 0 being a reload.
 * These shortcuts belong to the browser's window, which a page's key events don't reach.
 */
const HISTORY_STEPS: Readonly<Record<string, number>> = {
  "alt+Left": -1,
  "alt+Right": 1,
  F5: 0,
  "ctrl+r": 0,
  "super+r": 0,
  "ctrl+F5": 0,
  "shift+F5": 0,
  "ctrl+shift+r": 0,
  "shift+super+r": 0,
};

/** The window and the system keep these from every page. */
const RESERVED =
  /^((ctrl|super)\+(shift\+)?|shift\+super\+)([tnwq]|Tab|Page_Up|Page_Down|F4)$|^alt\+(Tab|F4)$|^(Print|Caps_Lock)$/;
/** These do something only if the page has a use for them. The rest of ctrl's keys move the caret or edit. */
const WINDOW_SHORTCUT = /(^|\+)F\d+$|^(?=.*(ctrl|super)\+).*\+[^acvxyzbiu]$|^ctrl\+shift\+[bci]$|^alt\+Home$/;
const INSTEAD = "Use browser_open and browser_tabs for addresses and tabs, and browser_read for text and the console.";

const inEach = (frames: readonly PageFrame[], script: "watchKeys" | "claimedKey"): Promise<unknown[]> =>
  Promise.all(
    frames.map((frame) =>
      attempt(
        FRAME_MS,
        privateWorld(frame).then((executionContextId) => runInPage(frame.session, { executionContextId }, script)),
      ),
    ),
  );

async function travel(page: Page, step: number): Promise<void> {
  const session = sessionOf(page.mainFrame());
  if (step === 0) return session.send("Page.reload");
  const { entries, currentIndex } = await session.send("Page.getNavigationHistory");
  const entry = entries[currentIndex + step];
  if (!entry) throw new Failure(`This tab has no page to go ${step < 0 ? "back" : "forward"} to.`);
  await session.send("Page.navigateToHistoryEntry", { entryId: entry.id });
}

export async function press(
  page: Page,
  frames: readonly PageFrame[],
  chord: Chord,
  signal: AbortSignal,
): Promise<void> {
  signal.throwIfAborted();
  const spelled = [...chord.modifiers, chord.key].join("+");
  const step = HISTORY_STEPS[spelled];
  if (step !== undefined) return travel(page, step);
  if (RESERVED.test(spelled))
    throw new Failure(`No key was pressed: that one belongs to the browser's window or the system. ${INSTEAD}`);
  if (/[^\x21-\x7e]/.test(chord.key ?? "") && chord.modifiers.some((modifier) => modifier !== "shift")) {
    throw new Failure("No key was pressed: in the browser, a shortcut's key must be one that a US keyboard has.");
  }
  if (!WINDOW_SHORTCUT.test(spelled)) return hold(page, chord, signal);
  await inEach(frames, "watchKeys");
  await hold(page, chord, signal);
  // A frame that no longer answers may have been taken away by the key.
  if ((await inEach(frames, "claimedKey")).every((claimed) => claimed === false))
    throw new Failure(
      `The browser's own shortcuts can't be pressed. ` +
        `Only the page was offered that key, and it did not claim it. ${INSTEAD}`,
    );
}

async function hold(page: Page, chord: Chord, signal: AbortSignal): Promise<void> {
  const held: KeyInput[] = [];
  try {
    for (const modifier of chord.modifiers) {
      signal.throwIfAborted();
      held.unshift(MODIFIER_KEYS[modifier]);
      await page.keyboard.down(MODIFIER_KEYS[modifier]);
    }
    signal.throwIfAborted();
    await strike(page, chord);
  } finally {
    for (const key of held) await page.keyboard.up(key).catch(ignore);
  }
}
