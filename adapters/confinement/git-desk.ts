import {
  closeSync,
  constants,
  type FSWatcher,
  fstatSync,
  ftruncateSync,
  openSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  unlinkSync,
  watch,
  writeFileSync,
  writeSync,
} from "node:fs";
import { join } from "node:path/posix";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf, Failure, messageOf } from "../../ports/failure.js";
import { mergeSettings } from "./git-settings.js";
import { readPlainFile } from "./git-store.js";
import { trace } from "./links.js";

const CHECK_EVERY_MS = 500;
const LOCK_TRIES = 100;
const LOCK_PAUSE_MS = 20;
const MAX_NAMED = 10;

/** A command that may ask: the settings files that it could have changed, were they not closed. */
export interface Asker {
  readonly settings: readonly string[];
  readonly inUse: () => boolean;
}

/** Git's own lock, so that the owner's git waits its turn. */
async function lock(path: string): Promise<void> {
  for (let tries = 1; ; tries++) {
    try {
      return writeFileSync(path, "", { flag: "wx" });
    } catch (error) {
      if (codeOf(error) !== "EEXIST") throw error;
      if (tries === LOCK_TRIES) throw new Failure(`${path} exists. If no git is running, remove it`);
      await sleep(LOCK_PAUSE_MS);
    }
  }
}

/** The file is changed in place: a new one would lose the mounts that keep it read-only for running commands. */
function rewrite(path: string, before: string, after: string): string[] {
  const descriptor = openSync(path, constants.O_RDWR | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    if (!fstatSync(descriptor).isFile()) throw new Failure("it is not a plain file");
    const current = readFileSync(descriptor);
    if (!Buffer.from(current.toString()).equals(current)) throw new Failure("it is not UTF-8");
    const { text, refused } = mergeSettings(current.toString(), before, after);
    const wanted = Buffer.from(text);
    if (wanted.equals(current)) return refused;
    // Room is taken first, with blank lines, so that a full disk leaves the settings whole.
    const padded = Buffer.alloc(Math.max(wanted.length, current.length), "\n");
    const extra = padded.length - current.length;
    if (writeSync(descriptor, padded, 0, extra, current.length) < extra) throw new Failure("the disk is full");
    wanted.copy(padded);
    writeSync(descriptor, padded, 0, padded.length, 0);
    ftruncateSync(descriptor, wanted.length);
    return refused;
  } finally {
    closeSync(descriptor);
  }
}

/** Empty when everything was saved. */
async function decide(request: string, mayChange: (path: string) => boolean): Promise<string> {
  const [path = "", before = "", after = ""] = ["taken", "before", "after"].map((end) =>
    readPlainFile(`${request}.${end}`),
  );
  if (!mayChange(path) || trace(path).links.length > 0) throw new Failure("this repository is not writable here");
  await lock(`${path}.lock`);
  try {
    const refused = rewrite(path, before, after);
    if (refused.length === 0) return "";
    return (
      `Not saved: ${refused.slice(0, MAX_NAMED).join(", ")}. A confined command can change only settings and values ` +
      `that are known not to make git run code. For one command, use \`git -c NAME=VALUE\`. ` +
      `To keep the change, ask the owner to make it with \`git config\`.`
    );
  } finally {
    rmSync(`${path}.lock`, { force: true });
  }
}

async function answer(request: string, mayChange: (path: string) => boolean): Promise<void> {
  renameSync(`${request}.ask`, `${request}.taken`);
  const text = await decide(request, mayChange).catch(
    (error: unknown) => `Git's settings were not saved: ${messageOf(error)}.`,
  );
  unlinkSync(`${request}.taken`);
  writeFileSync(`${request}.draft`, text, { flag: "wx" });
  renameSync(`${request}.draft`, `${request}.answer`);
}

const desks = new Map<string, Set<Asker>>();

/** Answers the wrapper's requests to change a repository's settings, for as long as a command may make one. */
export function serveDesk(desk: string, asker: Asker): void {
  if (desks.get(desk)?.add(asker)) return;
  const askers = new Set([asker]);
  desks.set(desk, askers);
  const mayChange = (path: string): boolean =>
    [...askers].some(({ settings, inUse }) => settings.includes(path) && inUse());
  let busy = false;
  const look = async (): Promise<void> => {
    if (busy) return;
    busy = true;
    try {
      for (const name of readdirSync(desk).filter((each) => /^\w+\.ask$/.test(each)))
        await answer(join(desk, name.slice(0, -".ask".length)), mayChange).catch(() => undefined);
    } catch {
      // The folder is gone. The wrapper says that nobody answered.
    }
    busy = false;
  };
  let watcher: FSWatcher | undefined;
  try {
    watcher = watch(desk, { persistent: false }, (_event, name) => name?.endsWith(".ask") && void look());
    watcher.on("error", () => undefined);
  } catch {
    // The system is out of watches, which leaves the timer.
  }
  const timer = setInterval(() => {
    void look();
    for (const each of askers) if (!each.inUse()) askers.delete(each);
    if (askers.size > 0) return;
    clearInterval(timer);
    watcher?.close();
    desks.delete(desk);
  }, CHECK_EVERY_MS).unref();
}
