import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { offlineChromiumScript } from "../support/offline-chromium.js";
import { commandLineOf, descriptorsOf, median, memoryOf, onPath, PROGRAMS, rig } from "./rig.js";
import { checkConfig, checkFiles } from "./soak-checks.js";
import { injectFault, openBrowser, survivors } from "./soak-faults.js";
import { prepareRules } from "./soak-rules.js";
import { SECRET, SoakLink } from "./soak-link.js";

const LINKS = 6;
const WORKERS_PER_LINK = 2;
const CALLS_PER_FAULT = 10;
const DEADLINE_MS = 20 * 60_000;
const MAX_MEMORY_DRIFT = 1.2;
const MAX_DESCRIPTOR_DRIFT = 20;

const { values } = parseArgs({
  options: {
    calls: { type: "string", default: "10000" },
    seed: { type: "string", default: "1" },
    build: { type: "string", default: "node" },
  },
});
const wanted = Number(values.calls);

function generator(seed) {
  let state = (seed * 7919) % 2_147_483_647;
  const random = () => (state = (state * 48_271) % 2_147_483_647) / 2_147_483_647;
  return { random, pick: (list) => list[Math.floor(random() * list.length)] };
}

const setup = await rig({
  links: LINKS + 1,
  diskMib: 100 + Math.ceil(wanted / 20),
  scopes: { shell: "on", write: "on" },
});
const startedAt = Date.now();
const violations = [];
let tags = 0;
const faultCount = () => Object.values(soak.faults).reduce((total, count) => total + count, 0);
const soak = {
  ...setup,
  ...generator(Number(values.seed)),
  pickFault: generator(Number(values.seed) + 1).pick,
  calls: 0,
  browsers: 0,
  faults: {},
  outcomes: { done: 0, refused: 0, failed: 0, unknown: 0 },
  tag: () => ++tags,
  violation: (text) => void violations.push(text),
  going: () =>
    (soak.calls < wanted || faultCount() < wanted / CALLS_PER_FAULT) &&
    violations.length < 20 &&
    Date.now() - startedAt < DEADLINE_MS,
  cli: async (...args) => (await setup.start([...PROGRAMS[values.build], ...args]).done)[0],
  async startAgent() {
    for (const link of soak.links) link.sandbox.socket = undefined;
    soak.agent = setup.start([...PROGRAMS[values.build], "run", "--foreground"]);
    await Promise.race([
      Promise.all(soak.links.map(({ sandbox }) => sandbox.online())),
      sleep(30_000, undefined, { ref: false }).then(() => Promise.reject(new Error("The agent did not come online."))),
    ]);
    soak.idleDescriptors ??= descriptorsOf(soak.agent.pid);
  },
};
soak.links = setup.sandboxes.map((sandbox, index) => new SoakLink(sandbox, setup.folders[index], soak));
soak.guarded = soak.links.at(-1);

/** The last 60% of the faults hold no kill, so that one process lives long enough to show a leak. */
async function injectFaults() {
  const samples = [];
  while (soak.going()) {
    if (faultCount() * CALLS_PER_FAULT > soak.calls) {
      await sleep(2);
      continue;
    }
    const mayKill = faultCount() < (0.4 * wanted) / CALLS_PER_FAULT;
    await injectFault(soak, mayKill);
    if (soak.agent.exitCode !== null || soak.agent.signalCode !== null)
      throw new Error("The agent went down by itself.");
    if (!mayKill) samples.push(memoryOf(soak.agent.pid));
  }
  return samples;
}

/** The medians of the middle and the last third; the first is warm-up. */
function drift(samples) {
  const third = Math.floor(samples.length / 3);
  return [samples.slice(third, 2 * third), samples.slice(2 * third)].map((part) => Math.round(median(part)));
}

/** Each running job holds several, so only a count with all work ended shows a leak. */
async function descriptorsAtRest() {
  await soak.cli("pause");
  await sleep(2000);
  const count = descriptorsOf(soak.agent.pid);
  await soak.cli("resume");
  return count;
}

try {
  mkdirSync(join(setup.home, "outside"));
  writeFileSync(join(setup.home, "outside", "secret"), SECRET);
  for (const folder of setup.folders) symlinkSync("../outside", join(folder, "way-out"));
  if (onPath("chromium"))
    writeFileSync(
      (setup.env.INTENTIC_HOST_BROWSER = join(setup.home, "browser")),
      offlineChromiumScript(onPath("chromium")),
      { mode: 0o755 },
    );
  soak.ruleFaults = await prepareRules(soak);
  await soak.startAgent();
  const workers = soak.links
    .slice(0, LINKS)
    .flatMap((link) => Array.from({ length: WORKERS_PER_LINK }, (_, worker) => link.work(worker)));
  const [samples] = await Promise.all([injectFaults(), ...workers]);
  if (Date.now() - startedAt >= DEADLINE_MS) soak.violation("the soak did not finish within its deadline");

  const descriptors = [soak.idleDescriptors, await descriptorsAtRest()];
  await openBrowser(soak);
  soak.agent.kill("SIGTERM");
  await soak.agent.done;
  for (const pid of await survivors(soak, soak.processes()))
    soak.violation(`process ${pid} outlived an orderly stop: ${commandLineOf(pid)}`);
  checkConfig(soak);
  const files = checkFiles(soak);
  const memory = drift(samples);
  if (memory[1] > memory[0] * MAX_MEMORY_DRIFT) soak.violation("memory grew");
  if (descriptors[1] > descriptors[0] + MAX_DESCRIPTOR_DRIFT) soak.violation("descriptors grew");

  const counts = (record) =>
    Object.entries(record)
      .map(([name, count]) => `${Number(count)} ${name}`)
      .join(", ");
  console.log(
    `${values.build} build, seed ${values.seed}, ${LINKS + 1} links, ${Math.round((Date.now() - startedAt) / 1000)} s`,
  );
  console.log(`${soak.calls} calls: ${counts(soak.outcomes)}\n${Number(faultCount())} faults: ${counts(soak.faults)}`);
  console.log(
    `${files} files checked, ${soak.browsers} browsers opened. RSS ${memory.join(" then ")} MiB, descriptors ${descriptors.join(" then ")}.`,
  );
} catch (error) {
  soak.violation(error.stack);
} finally {
  console.log(violations.length === 0 ? "No violations." : violations.map((text) => `VIOLATION: ${text}`).join("\n"));
  await Promise.all(soak.links.map(({ sandbox }) => sandbox.close()));
  await setup.close();
}
process.exit(violations.length === 0 ? 0 : 1);
