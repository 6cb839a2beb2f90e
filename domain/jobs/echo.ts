const MAX_LINE_CHARS = 1_100_000;
/** Lines typed ahead that still wait for their echo. */
const MAX_AWAITED = 1000;
/** How much output may pass before a line counts as never echoed. */
const PATIENCE_CHARS = 256 * 1024;
/** This much of a line's start identifies it in a line editor's drawing. */
const PROBE_CHARS = 200;
const SEQUENCE = /\u001b(?:\[[\d;:?<=>]{0,40}[ -/]?[@-~]|\][^\u0007\u001b]{0,500}(?:\u0007|\u001b\\)|[O()].|[=>78M])/g;
/** A line editor moves the cursor about, where a plain echo and a program's own words don't. */
const REDRAWING = /[\b]|\r[^\r]|\u001b\[[\d;]*[A-K]/;
const INTERPRETER = new RegExp(
  String.raw`(?:^|[\s/\\;&|("'])(?:(?:ba|z|da|k|fi|t?c|a)?sh|pwsh|powershell|cmd|wsl|\$\{?SHELL\}?|python[\d.]*|` +
    String.raw`node|irb|ruby|perl|psql|sqlite3(?: \S+)?|ssh(?: -\S+)* [\w.@-]+|su|sudo -[is])(?:\.exe)?["']?` +
    String.raw`(?:\s+(?:[-/]\w*|--?[\w-]+|\d?>\S+))*[\s;]*$`,
  "i",
);

/** Whether a command ends in a shell or interpreter with no script, which runs what comes on its input. */
export const runsItsInput = (command: string): boolean => INTERPRETER.test(command.trimEnd().slice(-200));

/** Line editors pad and wrap what they echo, so only the visible characters are compared. */
const visible = (text: string): string => text.replace(/[\s\p{Cc}]/gu, "");

/** An editor draws some characters twice, as where a line wraps. */
const squeezed = (text: string): string => text.replace(/(.)\1+/g, "$1");

function afterBackspaces(text: string): string {
  const kept: string[] = [];
  for (const char of text) {
    if (char === "\b") kept.pop();
    else if (!/\p{Cc}/u.test(char)) kept.push(char);
  }
  return kept.join("").trim();
}

interface TypedLine {
  readonly text: string;
  readonly visible: string;
  readonly probe: string;
  /** Its echo, if it has one, is the next line of output. */
  isNext: boolean;
  /** It was typed behind another line, so its echo may stand anywhere. */
  readonly isAhead: boolean;
  readonly record: (line: string) => void;
}

/** Tells the typed lines that a terminal showed, which are commands, from those it hid, which may be passwords. */
export class EchoWatch {
  readonly #decoder = new TextDecoder();
  #typing = "";
  #awaited: TypedLine[] = [];
  #output = "";
  /** The end of what a line editor has drawn, which may take several lines of output. */
  #drawing = "";
  #patience = 0;

  typed(text: string, record: (line: string) => void): void {
    if (this.#typing === "" && !this.#awaited.some(({ isNext }) => isNext)) [this.#output, this.#drawing] = ["", ""];
    const lines = (this.#typing + text).split(/\r\n?|\n/);
    // Ctrl+C and Ctrl+U throw away what was typed.
    this.#typing =
      (lines.pop() ?? "")
        .split(/[\u0003\u0015]/)
        .pop()
        ?.slice(-MAX_LINE_CHARS) ?? "";
    const typed = lines.flatMap((line, at): TypedLine[] => {
      const wanted = visible(line);
      const probe = squeezed(wanted.slice(0, PROBE_CHARS));
      return line === "" ? [] : [{ text: line, visible: wanted, probe, isNext: at === 0, isAhead: at > 0, record }];
    });
    this.#awaited = [...this.#awaited, ...typed].slice(-Math.max(MAX_AWAITED, lines.length));
    this.#patience = PATIENCE_CHARS + 4 * text.length;
  }

  output(bytes: Uint8Array): void {
    if (this.#awaited.length === 0 && this.#typing === "") return;
    const lines = this.#decoder.decode(bytes, { stream: true }).split("\n");
    const rest = lines.pop() ?? "";
    for (const line of lines) {
      this.#shown(this.#output + line);
      this.#output = "";
    }
    if (this.#output.length < MAX_LINE_CHARS) this.#output += rest;
    if ((this.#patience -= bytes.length) < 0) [this.#awaited, this.#typing] = [[], ""];
  }

  #shown(drawn: string): void {
    const line = drawn.replace(SEQUENCE, "");
    const isRedrawn = REDRAWING.test(drawn);
    const shown = visible(line);
    // An editor steps down through a wrapped line with bare line feeds.
    if (shown === "" && this.#drawing !== "") return;
    const drawing = isRedrawn ? squeezed(this.#drawing + shown) : "";
    const isEcho = ({ text, visible: wanted, probe, isNext, isAhead }: TypedLine): boolean => {
      if (shown === "") return false;
      // After completion, history or a correction, only the terminal knows what the line became.
      if (/\p{Cc}/u.test(text)) return isNext || (wanted !== "" && shown.endsWith(wanted));
      if (wanted === "") return false;
      if (isNext && (shown.startsWith(wanted) || drawing.includes(probe))) return true;
      const hasWords = text.trim().includes(" ");
      // Output that was still on its way may have come between a line and its echo.
      if (hasWords ? drawing.includes(probe) : isAhead && drawing.endsWith(probe)) return true;
      // A program may print a password's word later, as in "Welcome admin", but not behind a prompt.
      if (!shown.endsWith(wanted)) return false;
      const lead = shown.slice(0, -wanted.length);
      return /[$#>%❯]$|\.{3}$/.test(lead) || (isAhead && hasWords) || ((isAhead || hasWords) && lead === "");
    };
    const candidates = this.#awaited.slice(0, MAX_AWAITED);
    const echoed = candidates.find(isEcho);
    const next = candidates.find(({ isNext }) => isNext);
    if (next && (echoed || !isRedrawn)) next.isNext = false;
    this.#drawing = echoed ? "" : drawing.slice(-PROBE_CHARS);
    if (!echoed) return;
    this.#awaited.splice(this.#awaited.indexOf(echoed), 1);
    echoed.record(/\p{Cc}/u.test(echoed.text) ? afterBackspaces(line) : echoed.text);
  }
}
