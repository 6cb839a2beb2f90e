import { execFileSync } from "node:child_process";
import { existsSync, renameSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createSandbox } from "../support/sandbox.js";
import { checkConfig } from "./soak-checks.js";
import { commandLineOf } from "./rig.js";

const FILE_SIZE_LIMIT = 1024 * 1024;
const FAULTS_PER_RULE = 15;
const CLEAN_UP_DEADLINE_MS = 15_000;

/** Resolves with those of the pids that are still there at the deadline. */
export async function survivors(soak, pids) {
  const alive = () => ((now) => pids.filter((pid) => now.includes(pid)))(soak.processes());
  for (const deadline = Date.now() + CLEAN_UP_DEADLINE_MS; alive().length > 0 && Date.now() < deadline;)
    await sleep(100);
  return alive();
}

/** Leaves a browser running, where there is one, so that the kill or stop which follows has it to end too. */
export async function openBrowser(soak) {
  const link = soak.links.find((link) => link !== soak.guarded && link.online && link.scopes.shell === "on");
  if (!link || !soak.env.INTENTIC_HOST_BROWSER) return;
  if ((await link.call("browser_open", { url: "about:blank" }, "shell")).outcome === "done") soak.browsers++;
}

async function kill(soak) {
  if (soak.faults.kill % 4 === 1) await openBrowser(soak);
  soak.agent.kill("SIGKILL");
  await soak.agent.done;
  const left = soak.processes();
  checkConfig(soak);
  await soak.startAgent();
  for (const pid of await survivors(soak, left))
    soak.violation(`the next start left process ${pid} running: ${commandLineOf(pid)}`);
}

async function restartHub(_soak, link) {
  const { url, token } = link.sandbox;
  await link.sandbox.close();
  link.sandbox = Object.assign(await createSandbox({ port: Number(new URL(url).port), scopes: link.scopes }), {
    token,
  });
  link.staleUntil = 0;
}

/** The kernel refuses to let any of the agent's files grow past a limit, as a full disk would in mid-write. */
async function failWrite(soak, link) {
  const limit = (bytes) => execFileSync("prlimit", [`--pid=${soak.agent.pid}`, `--fsize=${bytes}:`]);
  const file = `full-${soak.tag()}.txt`;
  const [small, large] = [`head ${soak.tag()}\n`, "x".repeat(FILE_SIZE_LIMIT * 1.2)];
  if (!(await link.change(file, small, "write_file", { content: small }))) return;
  // Rotated first, so that the limit hits the write and not the log.
  const audit = join(soak.stateDir, "audit.jsonl");
  if (existsSync(audit)) renameSync(audit, join(soak.stateDir, `audit-soak-${soak.tag()}.jsonl`));
  limit(FILE_SIZE_LIMIT);
  await link.change(file, large, "write_file", { content: large });
  limit("unlimited");
  if (link.files.get(file).may[0] === large) soak.violation("a write that could not fit was reported as done");
}

function silence({ random }, { sandbox: { socket } }) {
  socket.pause();
  // Now and then for long enough that the agent has to give the socket up.
  setTimeout(() => socket.resume(), random() < 0.03 ? 28_000 : random() * 500).unref();
}

const flip = ({ pick, random }, link) =>
  void link.push({ shell: "on", write: "on", [pick(["shell", "write"])]: random() < 0.6 ? "on" : "off" });
const cut = (_soak, link) => link.sandbox.socket.terminate();

const WEIGHTS = [
  [flip, 55],
  [failWrite, 15],
  [silence, 12],
  [cut, 8],
  [restartHub, 2],
  [kill, 8],
];
const DECK = WEIGHTS.flatMap(([fault, weight]) => Array.from({ length: weight }, () => fault));

/** Does one fault to a link that is online. Without `mayKill` a grant flips in place of a kill. */
export async function injectFault(soak, mayKill) {
  const online = soak.links.filter((link) => link.online && link !== soak.guarded);
  if (online.length === 0) return sleep(20);
  const count = Object.values(soak.faults).reduce((total, times) => total + times, 0);
  const rule = count % FAULTS_PER_RULE === 0 && soak.ruleFaults[(count / FAULTS_PER_RULE) % soak.ruleFaults.length];
  const drawn = rule || soak.pickFault(DECK);
  const fault = drawn === kill && !mayKill ? flip : drawn;
  await soak.guarded.sandbox.online();
  soak.faults[fault.name] = (soak.faults[fault.name] ?? 0) + 1;
  await fault(soak, soak.pick(online));
}
