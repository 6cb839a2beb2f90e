import type { Modifier, NamedKey } from "../../../ports/keys.js";

export const MODIFIER_KEYSYMS: Readonly<Record<Modifier, number>> = {
  ctrl: 0xffe3,
  alt: 0xffe9,
  shift: 0xffe1,
  super: 0xffeb,
};

const NAMED: Readonly<Record<NamedKey | "\n" | "\t", number>> = {
  "\n": 0xff0d,
  "\t": 0xff09,
  Return: 0xff0d,
  Escape: 0xff1b,
  Tab: 0xff09,
  BackSpace: 0xff08,
  Delete: 0xffff,
  Insert: 0xff63,
  Home: 0xff50,
  End: 0xff57,
  Page_Up: 0xff55,
  Page_Down: 0xff56,
  Up: 0xff52,
  Down: 0xff54,
  Left: 0xff51,
  Right: 0xff53,
  space: 0x20,
  Caps_Lock: 0xffe5,
  Print: 0xff61,
  Menu: 0xff67,
};
const F1 = 0xffbe;
const UNICODE = 0x1000000;

/** The number by which X11 and Wayland know a chord's key, or a character. */
export function keysymOf(key: string): number {
  if (Object.hasOwn(NAMED, key)) return NAMED[key as NamedKey];
  if (/^F\d+$/.test(key)) return F1 + Number(key.slice(1)) - 1;
  const code = key.codePointAt(0) ?? 0;
  return code <= 0xff ? code : UNICODE + code;
}
