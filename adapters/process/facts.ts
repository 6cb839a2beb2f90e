import { readFile, stat } from "node:fs/promises";
import { uptime } from "node:os";
import type { Platform, Machine } from "../../ports/machine.js";
import { findPowerShell, powerShellEnvironment } from "./windows-programs.js";
import type { ProcessRunner } from "./runner.js";

interface Deps {
  readonly machine: Machine;
  readonly runner: ProcessRunner;
}

const DEADLINE_MS = 15_000;
/** /proc counts in hundredths of a second on every architecture that Node runs on. */
const TICK_MS = 10;

export interface ProcessFacts {
  readonly argv: readonly string[];
  /** In ms since the epoch, to within a second or so. */
  readonly startedAt: number;
}

async function fromProc(_deps: Deps, pid: number): Promise<ProcessFacts | undefined> {
  const [{ uid }, line, status] = await Promise.all([
    stat(`/proc/${pid}`),
    readFile(`/proc/${pid}/cmdline`, "utf8"),
    readFile(`/proc/${pid}/stat`, "utf8"),
  ]);
  // A zombie has no command line.
  if (uid !== process.getuid?.() || line === "") return undefined;
  const ticks = Number(status.slice(status.lastIndexOf(")") + 2).split(" ")[19]);
  return { argv: line.replace(/\0+$/, "").split("\0"), startedAt: Date.now() - uptime() * 1000 + ticks * TICK_MS };
}

async function fromPs({ machine, runner }: Deps, pid: number): Promise<ProcessFacts | undefined> {
  const column = async (name: string): Promise<string> =>
    (
      await runner.run({
        file: "/bin/ps",
        args: ["-ww", "-p", String(pid), "-o", `${name}=`],
        env: { ...machine.env, LC_ALL: "C", TZ: "UTC" },
        timeoutMs: DEADLINE_MS,
      })
    ).stdout
      .toString()
      .trim();
  const [uid, started, line] = await Promise.all([column("uid"), column("lstart"), column("args")]);
  if (uid !== String(process.getuid?.())) return undefined;
  // ps joins the arguments with spaces. A word that starts neither a path nor an option is taken to continue a path,
  // if a later one has a slash.
  const argv = line.split(/ (?=[/-]|[^/]*$)/);
  return { argv, startedAt: Date.parse(`${started} UTC`) };
}

async function fromCim({ machine, runner }: Deps, pid: number): Promise<ProcessFacts | undefined> {
  const file = findPowerShell(machine);
  // Escaped, so that the console's code page can't damage the path.
  const script =
    `Get-CimInstance Win32_Process -Filter 'ProcessId=${pid}' | ForEach-Object { ` +
    `$_.CreationDate.ToUniversalTime().ToString('o'); [uri]::EscapeDataString($_.CommandLine) }`;
  const { stdout } = await runner.run({
    file,
    args: ["-NoProfile", "-NonInteractive", "-Command", script],
    env: powerShellEnvironment(machine, file),
    timeoutMs: DEADLINE_MS,
  });
  const [started = "", line] = stdout.toString().trim().split(/\r?\n/);
  if (!line) return undefined;
  return {
    argv: (decodeURIComponent(line).match(/(?:"[^"]*"|\S)+/g) ?? []).map((word) => word.replaceAll('"', "")),
    startedAt: Date.parse(started),
  };
}

const READERS: Readonly<Record<Platform, typeof fromProc>> = { linux: fromProc, darwin: fromPs, win32: fromCim };

/** What a process of this user runs, and since when. Undefined when there is none, or it can't be told. */
export function processFacts(deps: Deps, pid: number): Promise<ProcessFacts | undefined> {
  return READERS[deps.machine.platform](deps, pid).catch(() => undefined);
}
