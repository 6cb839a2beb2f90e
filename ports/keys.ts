export const MODIFIERS = ["ctrl", "alt", "shift", "super"] as const;

export type Modifier = (typeof MODIFIERS)[number];

/** Keys that are not a character, by their X11 names. F1 to F24 are keys too. */
export const NAMED_KEYS = [
  "Return",
  "Escape",
  "Tab",
  "BackSpace",
  "Delete",
  "Insert",
  "Home",
  "End",
  "Page_Up",
  "Page_Down",
  "Up",
  "Down",
  "Left",
  "Right",
  "space",
  "Caps_Lock",
  "Print",
  "Menu",
] as const;

export type NamedKey = (typeof NAMED_KEYS)[number];

export interface Chord {
  /** Each at most once, in the order of `MODIFIERS`. */
  readonly modifiers: readonly Modifier[];
  /**
   * A `NamedKey`, `F1` to `F24`, or one character (a letter is lower case). Undefined when only modifiers are pressed.
   */
  readonly key: string | undefined;
}
