// A process of its own: its calls to the disk block, a hung disk can't hold the agent up, and its memory goes with it.
// Its housekeeping may fail in silence: the store is a cache, and the next scan names whatever is wrong with it.
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { RunningNote } from "../../ports/checkpoints.js";
import { attempt, isDiskFull, messageOf } from "../../ports/failure.js";
import { Baseline } from "./baseline.js";
import { leave } from "./entering.js";
import { projectRoot } from "./project-root.js";
import type { Reply, Requests, Result } from "./requests.js";
import { makeRoom } from "./store.js";
import { PastLimit } from "./walk.js";

const SAVE_AFTER_MS = 2000;
/** Most commands are over by then. The notes are also written when the agent dies. */
const NOTE_AFTER_MS = 100;
const UNLOAD_AFTER_MS = 180_000;

const [script = "", stateDir = "", pid = ""] = process.argv.slice(1);
const loaded = new Map<string, { baseline: Baseline; usedAt: number }>();
const store = {
  stateDir,
  pid: Number(pid),
  makeRoom: (bytes: number): boolean =>
    makeRoom(stateDir, new Set([...loaded.values()].map(({ baseline }) => baseline.shelf)), bytes),
};

const unnoted = new Map<Baseline, RunningNote | undefined>();

function writeNotes(): void {
  for (const [baseline, running] of unnoted) attempt(() => baseline.noteRunning(running));
  unnoted.clear();
}

/** After any failure the project starts afresh, since a half-finished scan is no baseline. */
function withBaseline<T>(root: string, use: (baseline: Baseline) => T): T {
  const baseline = loaded.get(root)?.baseline ?? new Baseline(root, store);
  loaded.set(root, { baseline, usedAt: performance.now() });
  try {
    return use(baseline);
  } catch (error) {
    loaded.delete(root);
    attempt(() => baseline.discard());
    throw error;
  } finally {
    leave();
  }
}

const requests: Requests = {
  root: projectRoot,
  scan: (root, options) =>
    withBaseline(root, (baseline) => {
      const scan = baseline.scan(options);
      if (unnoted.size === 0) setTimeout(writeNotes, NOTE_AFTER_MS);
      unnoted.set(baseline, options.running);
      return scan;
    }),
  keep: (root, id, except) =>
    withBaseline(root, (baseline) => {
      const changes = join(stateDir, "changes");
      mkdirSync(changes, { recursive: true, mode: 0o700 });
      return baseline.keep(join(changes, id), except);
    }),
};

function answer(line: string): Result {
  const [name, ...args] = JSON.parse(line) as [keyof Requests, ...unknown[]];
  try {
    return { value: (requests[name] as (...args: unknown[]) => unknown)(...args) };
  } catch (error) {
    const problem = isDiskFull(error) ? "the state folder's disk is full" : messageOf(error);
    return { problem, pastLimit: error instanceof PastLimit };
  }
}

function tidy(): void {
  for (const [root, { baseline, usedAt }] of loaded) {
    attempt(() => baseline.save());
    if (performance.now() - usedAt < SAVE_AFTER_MS * 0.9) continue;
    attempt(() => baseline.compact());
    if (performance.now() - usedAt < UNLOAD_AFTER_MS) continue;
    baseline.close();
    loaded.delete(root);
  }
  attempt(() => store.makeRoom(0));
}

function exit(): void {
  writeNotes();
  for (const { baseline } of loaded.values()) attempt(() => baseline.save());
  process.exit(0);
}

attempt(() => rmSync(script));
let tidying: NodeJS.Timeout | undefined;
createInterface({ input: process.stdin })
  .on("line", (line) =>
    // Twice, so that the watchers are polled after the request was sent.
    setImmediate(() =>
      setImmediate(() => {
        const result = answer(line);
        const knowsLargeProject = [...loaded.values()].some(({ baseline }) => baseline.isLarge);
        process.stdout.write(`${JSON.stringify({ ...result, knowsLargeProject } satisfies Reply)}\n`);
        clearTimeout(tidying);
        tidying = setTimeout(tidy, SAVE_AFTER_MS);
      }),
    ),
  )
  .on("close", exit);
process.on("SIGTERM", exit);
process.stdout.on("error", exit);
