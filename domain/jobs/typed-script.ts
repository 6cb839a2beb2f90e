import { destructionIn, mayDestroy } from "../shell-syntax/destructive.js";
import { shellAwaiting } from "../shell-syntax/programs-run.js";
import { type Dialect, openHereDocument } from "../shell-syntax/simple-commands.js";

const MAX_UNFINISHED_CHARS = 65_536;
const ESCAPE = /\u001b(?:\[[\d;]*[@-~]|O.)/g;
const KEYS = /([\b\u007f\u0015\u0017])/;
/** A line that ends so is continued by the next. */
const GOES_ON = /[\\`|]$/;

/** What a terminal's line holds after Backspace, Ctrl+U and Ctrl+W. */
function edited(before: string, keys: string): string {
  let text = before;
  for (const piece of keys.replace(ESCAPE, "").split(KEYS)) {
    if (!KEYS.test(piece)) text += piece;
    else {
      const start = text.lastIndexOf("\n") + 1;
      const word = start + text.slice(start).trimEnd().lastIndexOf(" ") + 1;
      text = text.slice(0, piece === "\u0015" ? start : piece === "\u0017" ? word : Math.max(start, text.length - 1));
    }
  }
  return text;
}

/** The end of a script that the next text will continue. */
async function unfinishedEnd(script: string): Promise<string> {
  // PowerShell's here-string.
  const quoted = [...script.matchAll(/(?<=^|[\s=(])@['"]\n/g)].at(-1)?.index;
  if (quoted !== undefined && !/\n['"]@/.test(script.slice(quoted))) return script.slice(quoted);
  const opened = await openHereDocument(script);
  if (opened !== undefined) return script.slice(opened);
  const lines = script.split("\n");
  return lines.slice(lines.slice(0, -1).findLastIndex((line) => !GOES_ON.test(line)) + 1).join("\n");
}

export interface Typing {
  /** What the shell would then hold or run that is destructive. */
  readonly destroys: string | undefined;
  /** Call once the text has really been sent. */
  sent(): void;
}

/** Follows what a job's shell is sent, so that a command which comes in pieces is read as one. */
export class TypedScript {
  readonly #command: string;
  readonly #outer: Dialect;
  readonly #isTerminal: boolean;
  #dialect: Promise<Dialect | undefined> | undefined;
  #unfinished = "";

  constructor(command: string, dialect: Dialect, isTerminal: boolean) {
    this.#command = command;
    this.#outer = dialect;
    this.#isTerminal = isTerminal;
  }

  /** An unfinished line counts too, since closing the input would run it. */
  async read(text: string): Promise<Typing> {
    const lines = text.replace(/\r\n?/g, "\n").replaceAll("\u0004", "");
    // Ctrl+C abandons what is unfinished.
    const abandoned = this.#isTerminal
      ? lines.split("\u0003").map((keys, at) => edited(at === 0 ? this.#unfinished : "", keys))
      : [this.#unfinished + lines];
    const last = abandoned.pop() ?? "";
    let destroys: string | undefined;
    for (const script of [...abandoned.map((each) => each.slice(0, each.lastIndexOf("\n") + 1)), last].filter(
      mayDestroy,
    )) {
      const dialect = await (this.#dialect ??= shellAwaiting(this.#command, this.#outer));
      destroys ??= dialect && (await destructionIn(script, dialect));
    }
    const rest = await unfinishedEnd(last);
    // Of a long here-document, only its opening and its latest lines matter.
    const half = MAX_UNFINISHED_CHARS / 2;
    const kept = rest.length > MAX_UNFINISHED_CHARS ? rest.slice(0, half) + rest.slice(-half) : rest;
    return { destroys, sent: () => void (this.#unfinished = kept) };
  }
}
