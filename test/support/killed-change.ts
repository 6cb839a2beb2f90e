// A program that makes one change and kills itself before the given step on the disk. It exits 0 if it gets through.
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { createNodeFs } from "../../adapters/files/disk/node-fs.js";
import { ProcessRunner } from "../../adapters/process/runner.js";

const { stateDir, action, path, to, id, step } = JSON.parse(process.argv[2]);
const probe = await fs.promises.open(process.execPath);
let steps = 0;
for (const [owner, names] of [
  [fs, ["renameSync", "unlinkSync", "linkSync"]],
  [fs.promises, ["unlink", "rmdir"]],
  [Object.getPrototypeOf(probe), ["truncate"]],
]) {
  for (const name of names) {
    const real = owner[name];
    owner[name] = function (...args) {
      if (++steps === step) process.kill(process.pid, "SIGKILL");
      return real.apply(this, args);
    };
  }
}
await probe.close();
syncBuiltinESMExports();

const port = createNodeFs(stateDir, new ProcessRunner({ platform: process.platform, env: process.env, stateDir }));
if (action === "write") {
  const { stamp } = await port.open({ path });
  const permit = { path, reveals: (other) => other.startsWith(to) };
  await port.write(permit, [Buffer.from("new")], { replacing: stamp, mayChange: async () => true });
} else await port[action]({ path }, action === "move" ? { path: to } : id);
