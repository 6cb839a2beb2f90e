/** Gets output with its control codes taken apart. */
export interface Pen {
  /** Text, which may hold line feeds and may end in the middle of a character. The bytes are only lent. */
  write(bytes: Uint8Array, start: number, end: number): void;
  /** `code` is the letter that ends a control sequence, and `amount` its number, or 0. */
  control?(code: string, amount: number): void;
}

const [BELL, BACKSPACE, LINE_FEED, RETURN, ESCAPE] = [0x07, 0x08, 0x0a, 0x0d, 0x1b];
/** These open a title, a link or the like, which runs until a terminator. */
const STRING_OPENERS = "]PX^_";
/** A stray escape in binary output must not swallow what follows, so a sequence also ends here, or with its line. */
const MAX_SEQUENCE_BYTES = 4096;

/** Takes apart one stream, whose sequences may be split between chunks. */
export class EscapeReader {
  readonly #pen: Pen;
  #state: "text" | "escape" | "intermediate" | "control" | "string" = "text";
  #length = 0;
  #amount = 0;
  /** The sequence has at most one number, as all have that move the cursor along a line or a column. */
  #isSimple = true;

  constructor(pen: Pen) {
    this.#pen = pen;
  }

  add(bytes: Uint8Array): void {
    // Three native searches cost far less than a look at each byte.
    if (this.#state === "text" && !bytes.includes(ESCAPE) && !bytes.includes(RETURN) && !bytes.includes(BACKSPACE))
      return this.#pen.write(bytes, 0, bytes.length);
    for (let at = 0; at < bytes.length;) {
      if (this.#state === "text") at = this.#readText(bytes, at);
      else if (this.#takes(bytes[at] ?? 0)) at++;
      else this.#state = "text";
    }
  }

  /** Reads up to and including the next control byte. */
  #readText(bytes: Uint8Array, start: number): number {
    let at = start;
    let byte = bytes[at];
    while (at < bytes.length && byte !== ESCAPE && byte !== RETURN && byte !== BACKSPACE) byte = bytes[++at];
    if (at > start) this.#pen.write(bytes, start, at);
    if (byte === ESCAPE) this.#begin();
    else if (byte === BACKSPACE) this.#pen.control?.("D", 1);
    else if (byte === RETURN && bytes[at + 1] !== LINE_FEED) this.#pen.control?.("G", 1);
    return at + 1;
  }

  #begin(): void {
    this.#state = "escape";
    this.#length = this.#amount = 0;
    this.#isSimple = true;
  }

  /** Whether the byte belongs to the open sequence. */
  #takes(byte: number): boolean {
    if (byte === ESCAPE) return (this.#begin(), true);
    if (byte === LINE_FEED || ++this.#length > MAX_SEQUENCE_BYTES) return false;
    if (this.#state === "string") {
      if (byte === BELL) this.#state = "text";
      return true;
    }
    if (byte < 0x20 || byte > 0x7e) return false;
    const char = String.fromCharCode(byte);
    if (this.#state === "control") {
      if (char >= "0" && char <= "9") this.#amount = this.#amount * 10 + byte - 0x30;
      else if (char < "@") this.#isSimple = false;
      else {
        this.#state = "text";
        if (this.#isSimple || char === "H") this.#pen.control?.(char, this.#amount);
      }
    } else if (char < "0") this.#state = "intermediate";
    else if (this.#state === "intermediate") this.#state = "text";
    else {
      this.#state = char === "[" ? "control" : STRING_OPENERS.includes(char) ? "string" : "text";
      if (char === "M") this.#pen.control?.("A", 1);
    }
    return true;
  }
}
