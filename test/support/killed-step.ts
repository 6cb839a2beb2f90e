// A program that makes or undoes one change and kills itself at the given step on the disk. It prints its count of
// steps if it gets through.
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { createNodeFs } from "../../adapters/files/disk/node-fs.js";
import { Journal } from "../../adapters/files/history/journal.js";
import { ProcessRunner } from "../../adapters/process/runner.js";
import { rewriteFile, trashEntry } from "../../domain/files/changes.js";
import { copyEntry, makeFolder } from "../../domain/files/making.js";
import { moveEntries } from "../../domain/files/moves.js";
import { createPathLocks } from "../../domain/files/path-locks.js";
import { planWrite } from "../../domain/files/writing.js";
import { undoAsOwner } from "../../domain/owner/changes.js";
import { OWNER, ownerPathPermit } from "../../domain/owner/owner-permit.js";

const {
  stateDir,
  now,
  action,
  path,
  to,
  moves = [{ from: path, to }],
  content,
  request,
  killAt,
} = JSON.parse(process.argv[2]);
const probe = await fs.promises.open(process.execPath);
let steps = 0;
for (const [owner, names] of [
  [fs, ["renameSync", "unlinkSync", "linkSync", "ftruncateSync"]],
  [fs.promises, ["unlink", "rmdir", "rm", "rename", "writeFile"]],
  [Object.getPrototypeOf(probe), ["truncate", "write", "writeFile", "sync"]],
]) {
  for (const name of names) {
    const real = owner[name];
    owner[name] = function (...args) {
      if (++steps !== killAt) return real.apply(this, args);
      if (name === "write") fs.writeSync(this.fd, args[0], 0, args[0].length >> 1, args[3]);
      return process.kill(process.pid, "SIGKILL");
    };
  }
}
await probe.close();
syncBuiltinESMExports();

const machine = { stateDir, platform: process.platform, env: process.env };
const clock = { now: () => now, elapsed: () => 0, random: Math.random };
const history = new Journal({ machine, clock, log: console.error });
const ports = { machine, clock, history, fs: createNodeFs(stateDir, new ProcessRunner(machine)) };
const context = { ports, permit: OWNER, locks: createPathLocks({ ports }), signal: new AbortController().signal };
const paths = { realPath: async (real) => real };
const permit = (entry, access) => ownerPathPermit(paths, entry, access);

const ends = async (move, access) => ({
  from: await permit(move.from, access),
  to: await permit(move.to, "place"),
  typed: move.to,
});

if (action === "undo") await undoAsOwner({ ...ports, paths, audit: { record() {} } }, request);
else if (action === "trash") await trashEntry(context, await permit(path, "remove"));
else if (action === "move")
  await moveEntries(context, await Promise.all(moves.map((move) => ends(move, "remove"))), async () => {});
else if (action === "copy")
  await copyEntry(context, { ...(await ends(moves[0], "read")), refusedAmong: async () => new Set() });
else if (action === "mkdir") await makeFolder(context, await permit(path, "write"));
else
  await rewriteFile(context, await permit(path, "write"), (old) =>
    planWrite(old, Buffer.from(content), action === "append"),
  );
console.log(steps);
