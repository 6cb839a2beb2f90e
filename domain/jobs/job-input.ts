import type { Clock } from "../../ports/clock.js";
import type { TerminalCommand } from "../../ports/keyboard.js";
import { within } from "../common/time.js";
import { EchoWatch, runsItsInput } from "./echo.js";
import { LongLines } from "./long-lines.js";
import type { View } from "./view.js";

const ENTER_MS = 1000;
const END_OF_INPUT = "\u0004";

type RecordInput = (input: string) => void;

/**
 * Sends text to a job's program, and records what counts as a command: each line that a terminal echoes, or all that
 * a shell on pipes is sent.
 */
export class JobInput {
  readonly #clock: Clock;
  readonly #echo = new EchoWatch();
  readonly #longLines = new LongLines();
  readonly #runsItsInput: boolean;
  #warnings: string[] = [];

  constructor(command: string, clock: Clock) {
    this.#runsItsInput = runsItsInput(command);
    this.#clock = clock;
  }

  noteOutput(bytes: Uint8Array): void {
    this.#echo.output(bytes);
  }

  takeWarnings(): string[] {
    return this.#warnings.splice(0);
  }

  pipe(running: TerminalCommand, view: View, text: string, record: RecordInput): void {
    const closes = text.endsWith(END_OF_INPUT);
    if (this.#runsItsInput) record(text);
    running.write(view.typed(closes ? text.slice(0, -1) : text));
    if (closes) running.closeInput();
  }

  async type(
    running: TerminalCommand,
    view: View,
    text: string,
    readsLines: boolean | undefined,
    record: RecordInput,
  ): Promise<void> {
    const { keyboard } = running;
    const warnings = keyboard ? this.#longLines.check(text, keyboard.maxLineBytes, readsLines) : [];
    const keys = view.typed(text);
    // Only a program that reads keys can see a paste. For the others a pause would let output split the line's echo.
    const isEnterApart = !readsLines && keys.length > 1 && keys.endsWith("\r");
    const entered = isEnterApart ? keyboard?.writeThenEnter(keys.slice(0, -1)) : undefined;
    if (!entered) running.write(keys);
    this.#echo.typed(text, record);
    if (warnings.length > 0) this.#warnings = warnings;
    if (entered) await within(this.#clock, ENTER_MS, entered);
  }
}
