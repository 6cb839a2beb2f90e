import type { IMarker, Terminal } from "@xterm/headless";
import type { OutputStream, TerminalSize } from "../../ports/shell.js";
import { trailingLines } from "../commands/capture.js";
import { Highlights } from "./highlights.js";
import type { View } from "./view.js";

export const TERMINAL_SIZE: TerminalSize = { columns: 120, rows: 40 };

const SCROLLBACK_LINES = 1000;
/** Drawing is slower than a flood, so older output is skipped once this much waits. */
const MAX_WAITING_BYTES = 256 * 1024;
/** Small enough that drawing one piece never holds up other calls. */
const PIECE_BYTES = 4 * 1024;
/** Sequences that repeat something as often as they say, which could be billions of times. */
const REPEATING_SEQUENCES = ["b", "S", "T", "L", "M", "I", "Z"];
const MAX_REPEATS = 1000;
const NOTES_CHARS = 1200;
const CURSOR_MODE = 25;

/** What a person would see on the job's terminal. */
export class ScreenView implements View {
  readonly #terminal: Terminal;
  /** A ring, which holds the bytes from `taken` to `added`. */
  readonly #waiting = new Uint8Array(MAX_WAITING_BYTES);
  readonly #watchers = new Set<() => void>();
  readonly #flushes = new Set<{ upTo: number; done(): void }>();
  readonly #highlights = new Highlights();
  #added = 0;
  #taken = 0;
  #skipped = 0;
  #drawing = false;
  #finished = false;
  /** The top of the screen at the last read. */
  #readFrom: IMarker | undefined;
  /** The cursor at the last write. */
  #typedAt: { readonly row: IMarker | undefined; readonly column: number } | undefined;

  /** `reply` gets the terminal's answers to a program's questions, such as where the cursor is. */
  static async create(reply: (text: string) => void): Promise<ScreenView> {
    const library = await import("@xterm/headless");
    // Node gives a CommonJS package's exports as its default; a bundler gives them by name.
    const { Terminal } =
      "Terminal" in library ? library : (library as { default: typeof import("@xterm/headless") }).default;
    return new ScreenView(
      new Terminal({
        cols: TERMINAL_SIZE.columns,
        rows: TERMINAL_SIZE.rows,
        scrollback: SCROLLBACK_LINES,
        allowProposedApi: true,
        logLevel: "off",
      }),
      reply,
    );
  }

  private constructor(terminal: Terminal, reply: (text: string) => void) {
    this.#terminal = terminal;
    terminal.onData((text) => this.#finished || reply(text));
    for (const final of REPEATING_SEQUENCES)
      terminal.parser.registerCsiHandler({ final }, ([count]) => Number(count) > MAX_REPEATS);
    for (const final of ["h", "l"])
      terminal.parser.registerCsiHandler({ prefix: "?", final }, (modes) => {
        if (modes.includes(CURSOR_MODE)) this.#highlights.isCursorHidden = final === "l";
        return false;
      });
  }

  add(_stream: OutputStream, bytes: Uint8Array): void {
    for (let start = 0; start < bytes.length; start += PIECE_BYTES) {
      const piece = bytes.subarray(start, start + PIECE_BYTES);
      if (this.#added + piece.length - this.#taken > MAX_WAITING_BYTES) {
        this.#skipped += PIECE_BYTES;
        this.#taken += PIECE_BYTES;
      }
      const at = this.#added % MAX_WAITING_BYTES;
      this.#waiting.set(piece.subarray(0, MAX_WAITING_BYTES - at), at);
      this.#waiting.set(piece.subarray(MAX_WAITING_BYTES - at));
      this.#added += piece.length;
    }
    if (!this.#drawing) this.#drawNext();
  }

  #drawNext(): void {
    const at = this.#taken % MAX_WAITING_BYTES;
    const piece = this.#waiting.slice(at, at + Math.min(PIECE_BYTES, this.#added - this.#taken));
    this.#drawing = piece.length > 0;
    if (!this.#drawing) return;
    const drawn = (this.#taken += piece.length);
    this.#terminal.write(piece, () => {
      for (const watcher of this.#watchers) watcher();
      for (const flush of this.#flushes) if (drawn >= flush.upTo && this.#flushes.delete(flush)) flush.done();
      this.#drawNext();
    });
  }

  async flush(): Promise<void> {
    if (this.#drawing) await new Promise<void>((done) => this.#flushes.add({ upTo: this.#added, done }));
  }

  /** A line that the terminal wrapped is one line again. */
  #textFrom(firstRow: number, firstColumn = 0): string {
    const buffer = this.#terminal.buffer.active;
    let text = "";
    for (let row = firstRow; row < buffer.length; row++) {
      const wraps = buffer.getLine(row + 1)?.isWrapped ?? false;
      text += buffer.getLine(row)?.translateToString(true, row === firstRow ? firstColumn : 0) ?? "";
      if (!wraps) text += "\n";
    }
    return text;
  }

  get #firstUnreadRow(): number {
    const buffer = this.#terminal.buffer.active;
    return Math.min(buffer.baseY, Math.max(0, this.#readFrom?.line ?? 0));
  }

  /** Leaves out the prompt that was last answered, which is still on the screen, unless the screen was redrawn. */
  #recentText(): string {
    const buffer = this.#terminal.buffer.active;
    const row = this.#typedAt?.row?.line ?? -1;
    const afterTyping = buffer.type === "normal" && row >= this.#firstUnreadRow && row <= buffer.baseY + buffer.cursorY;
    return afterTyping ? this.#textFrom(row, this.#typedAt?.column) : this.#textFrom(this.#firstUnreadRow);
  }

  watch(text: string, found: () => void): () => void {
    // A space at the end of a prompt may be drawn by moving the cursor.
    const wanted = text.trimEnd() || text;
    const watcher = (): void => {
      if (this.#recentText().includes(wanted)) found();
    };
    watcher();
    this.#watchers.add(watcher);
    return () => this.#watchers.delete(watcher);
  }

  holds(text: string): boolean {
    return this.#textFrom(0).includes(text);
  }

  read(how: "glance" | "new" | "all", max: number): string {
    const buffer = this.#terminal.buffer.active;
    const firstRow = how === "all" ? 0 : buffer.baseY;
    const drawn = this.#textFrom(firstRow)
      .replace(/(?<! ) +$/gm, "")
      .trimEnd();
    const shown = trailingLines(drawn, max - NOTES_CHARS);
    const notes = [
      this.#skipped > 0 && `[${this.#skipped} bytes came faster than they could be drawn, and were skipped.]`,
      how === "all" &&
        (shown !== drawn || buffer.baseY >= SCROLLBACK_LINES) &&
        "[Earlier lines are cut. To keep them all, redirect the output to a file.]",
      how !== "all" &&
        this.#firstUnreadRow < buffer.baseY &&
        "[More lines have scrolled off the top. read_job with fromStart shows them.]",
      ...(shown === drawn && !this.#finished ? this.#highlights.notes(buffer, firstRow) : []),
    ];
    this.#skipped = 0;
    if (how !== "glance" && buffer.type === "normal") {
      this.#readFrom?.dispose();
      this.#readFrom = this.#terminal.registerMarker(-buffer.cursorY);
    }
    return [...notes.filter(Boolean), shown === "" ? "The screen is blank." : `--- screen ---\n${shown}`].join("\n");
  }

  /** Enter sends a carriage return, and a full-screen program may ask for another spelling of the arrow keys. */
  typed(text: string): string {
    const buffer = this.#terminal.buffer.active;
    this.#typedAt?.row?.dispose();
    this.#typedAt =
      buffer.type === "normal" ? { row: this.#terminal.registerMarker(), column: buffer.cursorX } : undefined;
    const keys = text.replace(/\r?\n/g, "\r");
    return this.#terminal.modes.applicationCursorKeysMode ? keys.replace(/\u001b\[([A-DHF])/g, "\u001bO$1") : keys;
  }

  finish(): void {
    this.#finished = true;
  }
}
