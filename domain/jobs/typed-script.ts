import { destructionIn, mayDestroy } from "../shell-syntax/destructive.js";
import { shellAwaiting } from "../shell-syntax/programs-run.js";
import { type Dialect, openHereDocument } from "../shell-syntax/simple-commands.js";

const MAX_UNFINISHED_CHARS = 65_536;
const ESCAPE = /\u001b(?:\[[\d;]*[@-~]|O.)/g;
/** A line that ends so is continued by the next. */
const GOES_ON = /[\\`|]$/;

/** What a terminal's line holds after Backspace, Ctrl+U and Ctrl+W. */
function edited(before: string, keys: string): string {
  const kept = before.split("");
  const erase = (erasable: RegExp, most = Infinity): void => {
    for (let left = most; left > 0 && erasable.test(kept.at(-1) ?? ""); left--) kept.pop();
  };
  for (const key of keys.replace(ESCAPE, "")) {
    if (key === "\b" || key === "\u007f") erase(/./, 1);
    else if (key === "\u0015") erase(/./);
    else if (key === "\u0017") for (const erasable of [/ /, /\S/]) erase(erasable);
    else kept.push(key);
  }
  return kept.join("");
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
    const [first = "", ...later] = abandoned.map((each) => each.slice(0, each.lastIndexOf("\n") + 1));
    for (const script of [first, later.join(""), last].filter(mayDestroy)) {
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
