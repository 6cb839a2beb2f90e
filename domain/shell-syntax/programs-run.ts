import { type Dialect, HANDED, type SimpleCommand, simpleCommands } from "./simple-commands.js";

/** A program that a script would start, itself or through others. */
export interface ProgramRun {
  /** In lower case, without its folder or a Windows ending. */
  readonly name: string;
  readonly args: readonly string[];
  readonly outputs: readonly string[];
  readonly dialect: Dialect;
  /** Set for a shell that has no script, and so runs what it is sent. */
  readonly awaits?: Dialect;
}

/** A program that runs the rest of its words. */
interface Wrapper {
  /** The words that may come first, such as `docker`'s `exec`. One of them must. */
  readonly verb?: RegExp;
  /** Options that take the next word. */
  readonly valued?: RegExp;
  /** How many words of its own follow the options. */
  readonly operands?: number;
  /** It joins the words, and has a shell read them. */
  readonly joins?: boolean;
  /** With no command, it starts a shell. */
  readonly isLogin?: boolean;
}

const WRAPPERS: readonly (readonly [names: RegExp, wrapper: Wrapper])[] = [
  [/^(?:sudo|doas|pkexec|run0|gsudo)$/, { valued: /^(?:-\w*[ugCDhpRrTtU]|--(?:user|group|chdir))$/, isLogin: true }],
  [/^(?:env|exec|time|nice|ionice|stdbuf)$/, { valued: /^(?:-[uCacnfo]|--(?:unset|chdir|adjustment))$/ }],
  [/^(?:command|builtin|nohup|setsid|busybox|caffeinate|noglob|npx|bunx|and|or|not|do|else|call|start)$/, {}],
  [/^(?:npm|pnpm|yarn)$/, { verb: /^(?:exec|dlx)$/ }],
  [/^(?:timeout|flock|taskset)$/, { valued: /^(?:-[skw]|--(?:signal|kill-after))$/, operands: 1 }],
  [/^chroot$/, { operands: 1, isLogin: true }],
  [/^(?:xargs|parallel)$/, { valued: /^(?:-[adEIjLnPs]|--(?:max-args|max-procs|delimiter|arg-file))$/ }],
  [/^(?:eval|trap|watch|iex|invoke-expression)$/, { valued: /^-n$/, joins: true }],
  [/^ssh$/, { valued: /^-[BbcDEeFIiJLlmOoPpRSWw]$/, operands: 1, joins: true, isLogin: true }],
  [/^wsl$/, { valued: /^(?:-[du]|--(?:distribution|user|cd))$/, isLogin: true }],
  [
    /^(?:docker|podman|nerdctl|docker-compose|kubectl)$/,
    { verb: /^exec$/, valued: /^(?:-[euwnc]|--(?:env|user|workdir))$/, operands: 1 },
  ],
];

const POSIX_SHELL = /^(?:(?:ba|z|da|k|mk|fi|t?c|a)?sh|su|runuser|\$\{?shell\}?|tmux|screen|script|nix-shell)$/;
const WINDOWS_SHELL = /^(?:pwsh|powershell|cmd)$/;
const MAX_DEPTH = 12;

const nameOf = (word: string): string =>
  (word.split(/[\\/]/).at(-1) ?? "").toLowerCase().replace(/^@|\.(?:exe|com|cmd|bat)$/g, "");

/** The words after the options, and after `operands` more. */
function afterOptions(args: readonly string[], valued?: RegExp, operands = 0): readonly string[] {
  let left = operands;
  for (let at = 0; at < args.length; at++) {
    const word = args[at] ?? "";
    if (valued?.test(word)) at++;
    else if (!/^(?:[-+]|\w+=|$)/.test(word) && left-- === 0) return args.slice(at);
  }
  return [];
}

/** What a program goes on to run. A `script` of undefined is whatever comes on its input. */
type Inner = { readonly dialect: Dialect } & (
  | { readonly words: readonly string[] }
  | { readonly script: string | undefined }
);

function ranByShell(name: string, args: readonly string[]): Inner[] {
  if (WINDOWS_SHELL.test(name)) {
    const at = args.findIndex((word) => /^(?:\/{1,2}[ck]|-c(?:om\w*)?)$/i.test(word));
    if (args.slice(0, at < 0 ? undefined : at).some((word) => /^-f(?:ile)?$|\.ps1$/i.test(word))) return [];
    const valued = /^(?:-(?:ex\w*|ep|w\w*))$/i;
    const words = at >= 0 ? args.slice(at + 1) : name === "cmd" ? [] : afterOptions(args, valued);
    const script = words.filter((word) => word !== "-").join(" ");
    return [{ dialect: "windows", script: script === "" || script === HANDED ? undefined : script }];
  }
  const valued = /^(?:[-+]\w*[oO]|--(?:rcfile|init-file))$/;
  const at = args.findIndex((word) => /^(?:-(?=[a-z]*c)[a-z]+|--command|--run)$/.test(word));
  if (at >= 0) return [{ dialect: "posix", script: afterOptions(args.slice(at + 1), valued)[0] ?? args.at(-1) ?? "" }];
  const hasFile = /^\w*sh$/.test(name) && !args.includes("-s") && afterOptions(args, valued).length > 0;
  return hasFile ? [] : [{ dialect: "posix", script: undefined }];
}

function ranByFind(args: readonly string[]): string[][] {
  const commands: string[][] = [];
  let open: string[] | undefined;
  for (const word of args) {
    if (word === ";" || word === "+") open = undefined;
    else if (open) open.push(word);
    else if (/^(?:-(?:exec|ok)(?:dir)?|-[xX]|--exec(?:-batch)?)$/.test(word)) commands.push((open = []));
  }
  return commands.map((words) => [...words, HANDED]);
}

function ranBy(name: string, args: readonly string[], outer: Dialect): Inner[] {
  if (POSIX_SHELL.test(name) || WINDOWS_SHELL.test(name)) return ranByShell(name, args);
  const dialect = name === "wsl" || name === "ssh" ? "posix" : outer;
  if (name === "find" || name === "fd") return ranByFind(args).map((words) => ({ dialect, words }));
  // cmd's `if [not] exist FILE COMMAND`.
  const tested = name === "if" ? args.findIndex((word) => /^(?:exist|defined|errorlevel)$/i.test(word)) : -1;
  if (tested >= 0) return [{ dialect, words: args.slice(tested + 2) }];
  const wrapper = WRAPPERS.find(([names]) => names.test(name))?.[1];
  if (!wrapper || (name === "command" && /^-\w*v/i.test(args[0] ?? ""))) return [];
  const { verb, valued, operands, joins, isLogin } = wrapper;
  const verbAt = verb ? args.findIndex((word) => verb.test(word)) : -1;
  if (verb && verbAt < 0) return [];
  const words = afterOptions(args.slice(verbAt + 1), valued, operands);
  if (words.length === 0) return isLogin || /^i(?:ex|nvoke)/.test(name) ? [{ dialect, script: undefined }] : [];
  if (joins) return [{ dialect, script: (name === "trap" ? words.slice(0, 1) : words).join(" ") }];
  return [{ dialect, words: name === "xargs" || name === "parallel" ? [...words, HANDED] : words }];
}

async function* runsOf(command: SimpleCommand, dialect: Dialect, depth: number): AsyncGenerator<ProgramRun> {
  const { words, outputs = [] } = command;
  // cmd needs no space before a switch, as in `rd/s/q`.
  const glued = dialect === "windows" ? /^(del|erase|rd|rmdir)(\/.*)/i.exec(words[0] ?? "") : null;
  const [first = "", ...args] = glued ? [...glued.slice(1), ...words.slice(1)] : words;
  // `name = value` is another language's assignment.
  if (depth > MAX_DEPTH || /^[-+*/|:]?=/.test(args[0] ?? "")) return;
  const run = { name: nameOf(first), args, outputs, dialect };
  yield run;
  const inners = ranBy(run.name, args, dialect);
  const input = inners.length === 1 ? command.input : undefined;
  for (const inner of inners) {
    if ("words" in inner) yield* runsOf({ words: inner.words, input }, inner.dialect, depth + 1);
    else {
      const script = inner.script ?? input;
      if (script === undefined) yield { ...run, awaits: inner.dialect };
      else yield* programsRun(script, inner.dialect, depth + 1, inner.script === undefined ? undefined : input);
    }
  }
}

/** The programs of a script, seen through wrappers such as `sudo`, `xargs` and `sh -c`. `input` is the script's own. */
export async function* programsRun(
  script: string,
  dialect: Dialect,
  depth = 0,
  input?: string,
): AsyncGenerator<ProgramRun> {
  const commands = await simpleCommands(script, dialect);
  for (const command of commands)
    yield* runsOf(commands.length === 1 ? { ...command, input: command.input ?? input } : command, dialect, depth);
}

/** The dialect in which a command's input would be run, if it starts a shell that runs its input. */
export async function shellAwaiting(command: string, dialect: Dialect): Promise<Dialect | undefined> {
  for await (const { awaits, args } of programsRun(command, dialect)) {
    if (awaits) return awaits;
    // Such as `docker run -it debian bash` and `poetry shell`.
    if (args.length > 0 && /^(?:(?:ba|z|fi)?sh|shell)$/.test(nameOf(args.at(-1) ?? ""))) return "posix";
  }
  return undefined;
}
