import { spawnSync } from "node:child_process";
import { cpus, totalmem } from "node:os";
import { parseArgs } from "node:util";
import { checkpointRows } from "./checkpoints.js";
import { copyRows } from "./copying.js";
import { desktopTaskRows } from "./desktop-task.js";
import { floodGrowth, idleMemory, memoryPerLink, startUp } from "./footprint.js";
import { hubWrites } from "./hub.js";
import { confinedInstall } from "./installing.js";
import { onPath, PROGRAMS } from "./rig.js";
import {
  bashCommand,
  besideDesktopCommander,
  linkRead,
  pingUnderLoad,
  powerShellCommand,
  search,
  stdioRead,
} from "./speed.js";
import { taskRows } from "./tasks.js";
import { webRows } from "./web-tasks.js";

const pwsh = onPath("pwsh");
const peer = onPath("bwrap") && onPath("desktop-commander");

/** A target is a ratio where the row has a baseline, and otherwise a figure in the row's unit. */
const ROWS = [
  {
    key: "bash",
    work: "`run_command`, 200 ms profile, no gaps",
    against: "`bash -lc`",
    unit: "ms",
    target: 0.05,
    measure: bashCommand,
  },
  {
    key: "confined",
    work: "The same, confined",
    against: "`bash -lc`",
    unit: "ms",
    target: 0.15,
    measure: onPath("bwrap") && ((program) => bashCommand(program, ["--confine"])),
  },
  {
    key: "peer",
    work: "The same, beside a peer",
    against: "Desktop Commander",
    unit: "ms",
    target: 1,
    measure: peer && ((program) => besideDesktopCommander(program, peer)),
  },
  {
    key: "pwsh",
    work: "Under PowerShell 7, half a second apart",
    against: "cold `pwsh -Command`",
    unit: "ms",
    target: 0.2,
    measure: pwsh && ((program) => powerShellCommand(program, pwsh)),
  },
  {
    key: "read",
    work: "`read_file`, 1 KB, over the link",
    against: "`ping`",
    unit: "ms",
    target: 2,
    measure: linkRead,
  },
  {
    key: "stdio",
    work: "`read_file`, 1 KB, over stdio",
    against: "`server-filesystem`",
    unit: "ms",
    target: 1,
    measure: stdioRead,
  },
  {
    key: "search",
    work: "`search_files`, 10,000 files",
    against: "`rg` alone",
    unit: "ms",
    target: 1.5,
    measure: search,
  },
  {
    key: "install",
    work: "A second `npm ci`, confined with a named network",
    against: "unconfined",
    unit: "ms",
    target: 1.2,
    measure: onPath("bwrap") && confinedInstall,
  },
  ...copyRows,
  ...checkpointRows(20_000, "checkpoint"),
  ...checkpointRows(200_000, "checkpoint-large"),
  {
    key: "idle",
    work: "RSS with children, 25 s after a command",
    against: "bare Node with `ws`",
    unit: "MiB",
    target: { node: 1.3, binary: 0.85 },
    measure: idleMemory,
  },
  {
    key: "idle",
    work: "Its private part (`RssAnon`)",
    against: "bare Node with `ws`",
    unit: "MiB",
    measure: (program) => idleMemory(program, "RssAnon"),
  },
  {
    key: "start",
    work: "Start to first answer",
    against: "bare Node with `ws`",
    unit: "ms",
    target: { node: 2.5, binary: 1 },
    measure: startUp,
  },
  {
    key: "flood",
    work: "Peak RSS growth, 300 MB of output",
    unit: "MiB",
    target: 64,
    measure: (program) => floodGrowth(program, 300e6),
  },
  {
    key: "flood",
    work: "Peak RSS growth, 3 GB of output",
    unit: "MiB",
    target: 64,
    measure: (program) => floodGrowth(program, 3e9),
  },
  {
    key: "load",
    work: "`ping` p99 under 200 calls, a flood and a search",
    unit: "ms",
    target: 50,
    measure: pingUnderLoad,
  },
  { key: "links", work: "Each further idle link, at 50", unit: "MiB", target: 0.5, measure: memoryPerLink },
  {
    key: "hub",
    work: "A hub's writes, bringing up 100 computers",
    against: "4 × the first 25",
    unit: "MiB",
    target: 1.1,
    measure: hubWrites,
  },
];

const { values } = parseArgs({
  options: { only: { type: "string" }, build: { type: "string" }, check: { type: "boolean" } },
});
const builds = values.build ? [values.build] : Object.keys(PROGRAMS);
if (
  builds.includes("binary") &&
  spawnSync(process.execPath, ["scripts/build-binary.mjs", "--native"], { stdio: ["ignore", 2, 2] }).status !== 0
)
  process.exit(1);

const isWanted = (key) => !values.only || values.only.split(",").includes(key);
const figure = (value) => String(Number(value.toPrecision(3)));

async function cell({ unit, target, measure }, build) {
  if (!measure) return "not measured";
  const { ours, baseline } = await measure(PROGRAMS[build]);
  const missed =
    (baseline === undefined ? ours : ours / baseline) > (target?.[build] ?? target ?? Infinity) ? " **missed**" : "";
  if (missed && values.check) process.exitCode = 1;
  return baseline === undefined
    ? `${figure(ours)} ${unit}${missed}`
    : `${(ours / baseline).toFixed(2)}× (${figure(ours)} / ${figure(baseline)} ${unit})${missed}`;
}

console.log(
  `${cpus().length} cores of ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}\n`,
);
console.log(`| Work | Baseline | Target | ${builds.join(" | ")} |\n|${" --- |".repeat(3 + builds.length)}`);
for (const row of ROWS.filter(({ key }) => isWanted(key))) {
  const { work, against = "", target, unit } = row;
  const wanted = !target
    ? ""
    : typeof target === "object"
      ? `node ≤ ${target.node}×, binary ≤ ${target.binary}×`
      : against
        ? `≤ ${target}×`
        : `< ${target} ${unit}`;
  const cells = [];
  for (const build of builds) cells.push(await cell(row, build));
  console.log(`| ${[work, against, wanted, ...cells].join(" | ")} |`);
}
if (isWanted("tasks"))
  console.log(
    [
      "",
      "| Task | Calls | Bytes |",
      "| --- | --- | --- |",
      ...(await taskRows(PROGRAMS[builds[0]])),
      ...(await desktopTaskRows(PROGRAMS[builds[0]])),
    ].join("\n"),
  );
if (isWanted("web")) {
  const head = ["", "| Task | Calls | Bytes | Playwright's calls | Its bytes |", `|${" --- |".repeat(5)}`];
  console.log([...head, ...(await webRows(PROGRAMS[builds[0]]))].join("\n"));
}
