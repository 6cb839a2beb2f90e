import { spawnSync } from "node:child_process";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { Journal } from "../../adapters/files/history/journal.js";
import { listChanges, undoAsOwner } from "../../domain/owner/changes.js";
import { realFiles } from "../support/files.js";
import { buildKilledStep } from "../support/kills.js";

const HOUR = 3600_000;
const DAY = 24 * HOUR;

/** What a step makes of a tree, or undefined if the step makes no sense there. */
function modelled(tree, { action, path, to, content }) {
  const within = (name) => name === path || name.startsWith(`${path}/`);
  const foldersOf = (name) => [...name.matchAll(/\//g)].map(({ index }) => [name.slice(0, index), "(folder)"]);
  const entries = Object.entries(tree);
  if (action === "write" || action === "append") {
    if (!path.endsWith(".txt")) return undefined;
    const kept = action === "append" ? (tree[path] ?? "") : "";
    return Object.fromEntries([...entries, ...foldersOf(path), [path, kept + content]]);
  }
  if (!(path in tree)) return undefined;
  if (action === "trash") return Object.fromEntries(entries.filter(([name]) => !within(name)));
  if (to in tree || within(to) || to.endsWith(".txt") !== path.endsWith(".txt")) return undefined;
  const moved = entries.map(([name, value]) => [within(name) ? to + name.slice(path.length) : name, value]);
  return Object.fromEntries([...moved, ...foldersOf(to)]);
}

/** After every step, killed or not, the tree is the one that the history says. `trees` has one for each change. */
function world(program) {
  const host = realFiles();
  for (const name of ["a.txt", "d/b.txt", "d/c.txt"]) host.put(name, `first ${name}`);
  const trees = [host.tree()];
  let now = Date.now();
  const clock = { now: () => now, random: Math.random };
  const restarted = () => ({
    ...host.ports,
    clock,
    history: new Journal({ machine: host.machine, clock, log: (line) => expect.fail(line) }),
  });
  return {
    /** Resolves to whether the step was killed. */
    async take(step) {
      const next = step.action === "undo" ? trees.at(-2) : modelled(trees.at(-1), step);
      if (!next) return false;
      now += step.jump ?? 0;
      const order = { ...step, stateDir: host.stateDir, now, path: host.at(step.path), to: host.at(step.to ?? "") };
      const { signal, status, stderr } = spawnSync(process.execPath, [program, JSON.stringify(order)]);
      expect([signal ?? status, String(stderr)]).toEqual([expect.toBeOneOf(["SIGKILL", 0]), ""]);
      const standing = (await listChanges(restarted())).filter(({ undoneAt, undo }) => !undoneAt && !undo).length;
      const happened = standing !== trees.length - 1;
      if (happened && step.action === "undo") trees.pop();
      else if (happened) trees.push(next);
      expect([standing, happened || signal !== null, host.tree()]).toEqual([trees.length - 1, true, trees.at(-1)]);
      return signal !== null;
    },
    async undoAll() {
      for (trees.pop(); trees.length > 0; trees.pop()) {
        await undoAsOwner(restarted(), undefined);
        expect(host.tree()).toEqual(trees.at(-1));
      }
      await expect(undoAsOwner(restarted(), undefined)).rejects.toThrow("nothing to undo");
    },
  };
}

describe.skipIf(process.platform === "win32")("undo restores the tree", { timeout: 600_000 }, () => {
  it("after an append that was killed at any step", async () => {
    const { take, undoAll } = world(buildKilledStep());
    let killAt = 1;
    while (await take({ action: "append", path: "a.txt", content: ` and ${killAt} more`, killAt })) killAt++;
    expect(killAt).toBeGreaterThan(8);
    await undoAll();
  });

  it("after random changes, undoing, kills and clock jumps", async () => {
    const program = buildKilledStep();
    const name = fc.constantFrom("a.txt", "a.txt", "d/b.txt", "d/b.txt", "e/f/g.txt", "d", "e", "h/i");
    const step = fc.record({
      action: fc.constantFrom("write", "append", "move", "move", "trash", "undo"),
      path: name,
      to: name,
      content: fc.stringMatching(/^[a-z]{2,12}$/),
      killAt: fc.integer({ min: 1, max: 24 }),
      jump: fc.constantFrom(0, 0, -2 * HOUR, 40 * DAY, -40 * DAY),
    });
    const property = fc.asyncProperty(fc.array(fc.noBias(step), { minLength: 16, maxLength: 16 }), async (steps) => {
      const { take, undoAll } = world(program);
      for (const each of steps) await take(each);
      await undoAll();
    });
    await fc.assert(property, { seed: 6, numRuns: Number(process.env.UNDO_RUNS ?? 4), endOnFailure: true });
  });
});
