import type { RunningCommand } from "./shell.js";

/** What a terminal does with typed text. */
export interface Keyboard {
  /** While a program reads whole lines, the system drops what a line has beyond this. */
  readonly maxLineBytes: number;
  /** Whether the program reads whole lines now, rather than single keys. Undefined if that can't be found out. */
  readsLines(): Promise<boolean | undefined>;
  /** Writes the text at once, or throws as `write` does. Resolves once Enter has followed as a key of its own. */
  writeThenEnter(text: string): Promise<void>;
}

export interface TerminalCommand extends RunningCommand {
  readonly keyboard?: Keyboard;
}
