import { Failure, messageOf } from "../../ports/failure.js";
import type { ConfinementPort, Enclosure, EnclosureRequest } from "../../ports/confinement.js";
import { type Lazy, lazy } from "../../ports/lazy.js";
import type { Machine } from "../../ports/machine.js";
import { Unconfinable } from "../../ports/shell.js";
import { findProgram } from "../process/find-program.js";
import type { ProcessRunner } from "../process/runner.js";
import { shQuote } from "../process/sh-quote.js";
import type { Networks, NetworksDeps } from "../relay/networks.js";
import { confinedView } from "./confined-view.js";
import { confinedEnvironment } from "./environment.js";
import { statsOf, trace } from "./links.js";
import type { MountKind, Mounts } from "./mounts.js";
import { LIFT, unconfinable } from "./unavailable.js";

interface Deps {
  readonly machine: Machine;
  readonly runner: ProcessRunner;
}

/** bubblewrap's time grows with the square of this. */
const MAX_MOUNTS = 1500;
const CHECKS_PER_ARGUMENT = 10;

/** A limited network is entered first. No new session is needed: the command has no terminal, or its own. */
const ISOLATION = ["--unshare-user-try", "--unshare-pid", "--unshare-ipc", "--unshare-cgroup-try", "--cap-drop", "ALL"];

const TRIAL = [...ISOLATION, "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "/bin/sh", "-c", ":"];

/** Only a success is remembered, so that installing bubblewrap takes effect at once. */
const working = new WeakMap<ProcessRunner, string>();

async function findBubblewrap({ machine, runner }: Deps): Promise<string> {
  const file = findProgram(machine, "bwrap");
  if (!file)
    throw new Failure(
      `Confinement needs bubblewrap, and \`bwrap\` is not on PATH. The owner can install the package "bubblewrap", ` +
        `${LIFT}.`,
    );
  if (working.get(runner) === file) return file;
  const { code, stderr } = await runner.run({ file, args: TRIAL, timeoutMs: 10_000 });
  if (code !== 0) {
    const cause = stderr.toString().trim().split("\n", 1)[0] || "it gave no reason";
    throw new Failure(
      `bubblewrap can't confine commands here (${cause}). The owner can allow it ` +
        `unprivileged user namespaces (on Ubuntu, with an AppArmor profile for bwrap), ${LIFT}.`,
    );
  }
  working.set(runner, file);
  return file;
}

const isFolderOrMissing = (path: string): boolean => statsOf(path)?.isDirectory() ?? true;

function mountArguments(path: string, kind: MountKind, source: string | undefined): string[] {
  if (kind === "write" || kind === "read") return [kind === "write" ? "--bind" : "--ro-bind", source ?? path, path];
  if (kind === "scratch" && source !== undefined) return ["--bind", source, path];
  if (kind === "dev" || kind === "proc") return [`--${kind}`, path];
  // A device can't be opened through a plain bind, so reading a covered file fails instead of finding it empty.
  return kind === "scratch" || isFolderOrMissing(path) ? ["--tmpfs", path] : ["--ro-bind", "/dev/null", path];
}

function identity(path: string): string {
  const stats = statsOf(path);
  return `${stats?.dev}:${stats?.ino}`;
}

/**
 * bubblewrap follows links, and a command that is already running could swap one in after the mounts were planned.
 * So before the shell starts, each such mount must be where it was planned, and show what was planned.
 */
function verification(mounts: Mounts, folders: readonly string[]): string[] {
  const movable = mounts.sorted().filter(([path]) => mounts.isMovable(path, folders));
  const checks: string[] = [];
  for (let start = 0; start < movable.length; start += CHECKS_PER_ARGUMENT) {
    const paths = movable.slice(start, start + CHECKS_PER_ARGUMENT).map(([path]) => path);
    const bound = paths.filter((path) => mounts.isShown(path));
    const escaped = (path: string): string =>
      path.replace(/[ \t\n\\]/g, (char) => `\\${char.charCodeAt(0).toString(8).padStart(3, "0")}`);
    const placed = paths.map((path) => `case $mounts in *${shQuote(` ${escaped(path)} r`)}[ow]*) ;; *) false;; esac`);
    const same =
      `[ "$(command -p stat -c %d:%i -- ${bound.map(shQuote).join(" ")})" ` +
      `= '${bound.map((path) => identity(mounts.sources.get(path) ?? path)).join("\n")}' ]`;
    checks.push([...placed, ...(bound.length > 0 ? [same] : [])].join(" && "));
  }
  const changed = "echo 'The allowed folders changed while the confinement was being set up. Try again.' >&2; exit 125";
  const script =
    `mounts=$(command -p cat /proc/self/mountinfo); while [ "$1" != -- ]; do eval "$1" || { ${changed}; }; ` +
    `shift; done; shift; exec "$@"`;
  return checks.length > 0 ? ["/bin/sh", "-c", script, "intentic-host-check", ...checks, "--"] : [];
}

/** Ctrl+C reaches everything on the terminal, and would end bubblewrap itself. Only the command should hear it. */
async function shieldFromKeys({ runner }: Deps): Promise<{ outside: string[]; inside: string[] }> {
  const inside = ["/usr/bin/env", "--default-signal=INT,QUIT"];
  const probe = await runner
    .run({ file: "/usr/bin/env", args: [...inside.slice(1), "/bin/sh", "-c", ":"], timeoutMs: 5000 })
    .catch(() => undefined);
  return probe?.code === 0
    ? { outside: ["/bin/sh", "-c", `trap '' INT QUIT; exec "$@"`, "sh"], inside }
    : { outside: [], inside: [] };
}

async function enclose(deps: Deps, networks: Lazy<Networks>, request: EnclosureRequest): Promise<Enclosure> {
  const { machine } = deps;
  const refuse = (error: unknown): never => {
    throw unconfinable(messageOf(error));
  };
  const bwrap = await findBubblewrap(deps).catch(refuse);
  const mounts = await confinedView(deps, request);
  const isOffline = request.forProfile && request.confinement.network;
  const network = isOffline ? undefined : request.confinement.network;
  const entrance = network && (await (await networks()).enter([bwrap, ...TRIAL], request.link, network).catch(refuse));
  if (entrance) mounts.bind(entrance.file.path, entrance.file.source, "read");
  const planned = mounts.sorted();
  if (planned.length > MAX_MOUNTS) {
    throw new Unconfinable(
      `Confining this command would take ${planned.length} mounts, and the most is ${MAX_MOUNTS}. ` +
        `The owner can allow narrower folders, or hide whole folders instead of many files.`,
    );
  }
  const { outside, inside } = request.terminal ? await shieldFromKeys(deps) : { outside: [], inside: [] };
  const sealed = planned.filter(([path, kind]) => kind === "cover" && isFolderOrMissing(path)).map(([path]) => path);
  const home = trace(machine.home);
  const env = confinedEnvironment(machine.env, mounts);
  const argv = [
    ...outside,
    ...(entrance?.argv ?? []),
    bwrap,
    ...ISOLATION,
    ...(isOffline ? ["--unshare-net"] : []),
    ...planned.flatMap(([path, kind]) => mountArguments(path, kind, mounts.sources.get(path))),
    ...[...mounts.links]
      .filter(([path]) => !mounts.isShown(path))
      .flatMap(([path, target]) => ["--symlink", target, path]),
    ...[...sealed, ...(mounts.kinds.has("/") ? [] : ["/"])].flatMap((path) => ["--remount-ro", path]),
    "--chdir",
    home.stats ? home.real : "/",
    "--",
    ...verification(mounts, request.confinement.folders),
    ...inside,
  ];
  // A file that is replaced loses the mount that was on it, so a spare shell must see the very same ones.
  return {
    argv,
    env: entrance?.environment(env) ?? env,
    attendants: [...mounts.attendants, ...(entrance ? [entrance.attend] : [])],
    key: JSON.stringify([argv, planned.map(([path]) => identity(path))]),
  };
}

export function createBubblewrap(deps: Deps & NetworksDeps): ConfinementPort {
  const networks = lazy(async () => new (await import("../relay/networks.js")).Networks(deps));
  const check = async (network = false): Promise<void> => {
    const bwrap = await findBubblewrap(deps);
    if (network) await (await networks()).check([bwrap, ...TRIAL]);
  };
  return {
    enclose: (request) => enclose(deps, networks, request),
    async resumeNetwork(link, access) {
      await (await networks()).enter([await findBubblewrap(deps), ...TRIAL], link, access);
    },
    problem: (needs) => check(needs?.network).then(() => undefined, messageOf),
  };
}
