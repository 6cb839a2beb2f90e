import { spawnSync } from "node:child_process";
import { readdirSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { HeldLimits } from "../../adapters/daemon/held-limits.js";
import { withLock } from "../../adapters/state/file-lock.js";
import { systemClock } from "../../adapters/system/clock.js";
import { withHeld } from "../../domain/limits/held.js";
import { put, scratch } from "../support/machine.js";

const notLinux = process.platform !== "linux";
const takeSoon = (lock) => withLock(lock, async () => "taken", 300);

test.skipIf(notLinux)("a live holder keeps its lock, however old it looks", async () => {
  const lock = join(scratch(), "lock");
  await withLock(lock, async () => {
    utimesSync(join(lock, readdirSync(lock)[0]), 1, 1);
    await expect(takeSoon(lock)).rejects.toThrow(`process ${process.pid} has held it`);
  });
});

test.skipIf(notLinux)("a lock is broken at once if its holder's pid now belongs to another process", async () => {
  const lock = join(scratch(), "lock");
  put(join(lock, `${process.pid}-abc-00000000_1`), "");
  expect(await takeSoon(lock)).toBe("taken");
});

test("a dead holder's lock is taken", async () => {
  const lock = join(scratch(), "lock");
  put(join(lock, `${spawnSync(process.execPath, ["-v"]).pid}-abc`), "");
  expect(await takeSoon(lock)).toBe("taken");
});

test.each([2, -2])("a timed pause keeps its length when the clock is set by %i hours", (hours) => {
  let jump = 0;
  const clock = { ...systemClock, now: () => Date.now() + jump };
  const saved = { all: { pause: { until: new Date(Date.now() + 600_000).toISOString() } }, links: {} };
  const limits = new HeldLimits({ limits: { read: () => saved }, clock });
  expect(limits.read()).toBe(limits.read());
  jump = hours * 3_600_000;
  expect(Math.round((Date.parse(limits.read().all.pause.until) - clock.now()) / 60_000)).toBe(10);
});

test.each([
  [["/a/b"], ["/a/b"]],
  [["/"], ["/a"]],
  [["/ab"], ["/a"]],
])("holding the folders %j over /a never allows more", (folders, result) => {
  const saved = { all: { folders: ["/a"] }, links: {} };
  expect(withHeld(saved, [{ id: "1", set: { folders } }]).all.folders).toEqual(result);
});
