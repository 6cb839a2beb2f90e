import type { Socket } from "node:net";
import type { Enclosure } from "../../../ports/confinement.js";
import type { ProcessRunner } from "../../process/runner.js";
import { SCRIPT_FD } from "../launch/dialect.js";
import captureBash from "./capture-bash.sh?raw";
import captureFish from "./capture-fish.fish?raw";
import captureZsh from "./capture-zsh.zsh?raw";

const DEADLINE_MS = 8000;
const MAX_CHARS = 8 * 1024 ** 2;
const MAX_TRACE_CHARS = 256 * 1024;

const CAPTURE = {
  bash: ["--noprofile", "--norc", "-l", "-i", "-c", captureBash],
  zsh: ["-o", "sourcetrace", "-l", "-i", "-c", captureZsh],
  fish: ["-l", "-i", "-c", captureFish],
} as const;

export type SnapshotFamily = keyof typeof CAPTURE;

/** Many profiles stop early on a dumb terminal. The second tells one that wants to that nobody is there. */
const WHILE_TAKING = { TERM: "xterm-256color", INTENTIC_SNAPSHOT: "1" };
/** These describe the one shell, not the owner's set-up. */
const PER_SHELL = /^(_|PWD|OLDPWD|SHLVL|TERM|COLUMNS|LINES|GPG_TTY|PS[0-4]|PROMPT_COMMAND|HIST\w*|INTENTIC_\w+)$/;

/** What the owner's interactive login adds to a shell. Aliases are left out, since `rm -i` would hang a command. */
export interface Snapshot {
  /** Exported variables that it set, changed or, where undefined, removed. */
  readonly variables: ReadonlyMap<string, string | undefined>;
  /** Shell text that every command gets. */
  readonly always: string;
  /** Shell text for its functions and plain variables, which only a command that may use one of `names` gets. */
  readonly definitions: string;
  readonly names: ReadonlySet<string>;
  /** What it was seen to read. */
  readonly files: readonly string[];
}

/** Its message is a clause about the profile. */
export class NoSnapshot extends Error {}

function parse(fields: readonly string[], trace: string, { env }: Enclosure): Snapshot {
  const [files = "", names = "", definitions = "", always = "", ...pairs] = fields;
  const now = new Map(pairs.map((pair) => [pair.split("=", 1)[0] ?? "", pair.slice(pair.indexOf("=") + 1)]));
  const differing = [...new Set([...now.keys(), ...Object.keys(env)])].filter(
    (name) => /^[a-z_]\w*$/i.test(name) && !PER_SHELL.test(name) && now.get(name) !== env[name],
  );
  const traced = [...trace.matchAll(/\+(\/.*):\d+> <sourcetrace>$/gm)].map(([, file = ""]) => file);
  return {
    variables: new Map(differing.map((name) => [name, now.get(name)])),
    always,
    definitions,
    names: new Set(names.split("\n").filter((name) => name !== "" && !now.has(name))),
    files: [...new Set([...files.split("\n"), ...traced])].filter((file) => file.startsWith("/")),
  };
}

/** Runs the profile once, with no terminal and no input. What it leaves running, such as an SSH agent, stays. */
export async function takeSnapshot(
  runner: ProcessRunner,
  shell: { readonly file: string; readonly family: SnapshotFamily },
  enclosure: Enclosure,
  cwd: string,
  signal: AbortSignal,
): Promise<Snapshot> {
  signal.throwIfAborted();
  const [file = "", ...args] = [...enclosure.argv, shell.file, ...CAPTURE[shell.family]];
  const stdio = Array.from({ length: SCRIPT_FD + 1 }, (_, fd) => (fd === 2 || fd === SCRIPT_FD ? "pipe" : "ignore"));
  const env = { ...enclosure.env, ...WHILE_TAKING };
  const child = await runner.start({ file, args, cwd, env, stdio, keepTree: true });
  const [errors, dump] = [child.process.stdio.at(2), child.process.stdio.at(SCRIPT_FD)] as [Socket, Socket];
  let [text, trace] = ["", ""];
  let timer: NodeJS.Timeout | undefined;
  let onAbort = (): void => undefined;
  errors.setEncoding("utf8").on("error", () => undefined);
  errors.on("data", (chunk: string) => (trace += chunk.slice(0, Math.max(0, MAX_TRACE_CHARS - trace.length))));
  try {
    const fields = await new Promise<string[]>((resolve, reject) => {
      const giveUp = (why: string): void => reject(new NoSnapshot(why));
      timer = setTimeout(() => giveUp(`did not finish within ${DEADLINE_MS / 1000} s`), DEADLINE_MS);
      onAbort = () => reject(signal.reason as Error);
      if (signal.aborted) onAbort();
      signal.addEventListener("abort", onAbort);
      dump.setEncoding("utf8").on("error", () => undefined);
      dump.on("data", (chunk: string) => {
        if ((text += chunk).length > MAX_CHARS) giveUp("defines too much to keep");
        const parts = text.endsWith("\0\0") ? text.slice(0, -2).split("\0") : [];
        if (parts.length > 4) resolve(parts);
      });
      // What it wrote last may be heard just after its exit.
      void child.exited.then(() => setTimeout(giveUp, 100, "exits or starts another program, such as tmux").unref());
    });
    if (enclosure.argv.length > 0) await child.endTree();
    else child.release();
    return parse(fields, trace, enclosure);
  } catch (error) {
    await child.endTree();
    throw error;
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", onAbort);
    dump.destroy();
    errors.destroy();
  }
}
