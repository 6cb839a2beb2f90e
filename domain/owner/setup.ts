import { setTimeout as sleep } from "node:timers/promises";
import { thisMachine } from "../../adapters/system/machine.js";
import { acceptSandboxUrl, linkName } from "../common/sandbox-url.js";
import { Failure, messageOf } from "../../ports/failure.js";
import type { Machine } from "../../ports/machine.js";
import { askAgent } from "../../adapters/daemon/requests.js";
import { ensureAgent } from "../../adapters/daemon/lifecycle.js";
import { pair } from "./pairing.js";
import { assemble, type Assembly } from "../../cli/container.js";
import { setupProgress } from "../../cli/print/setup-progress.js";

const ONLINE_DEADLINE_MS = 20_000;
const POLL_MS = 100;

export interface SetupOptions {
  readonly url: string;
  readonly pair: string;
  readonly allowHttp: boolean;
  readonly autostart: boolean;
  readonly launchAgent: boolean;
}

/** The link works without it, so a failure is only a note. */
async function registerAutostart(assembly: Assembly, options: SetupOptions): Promise<string[]> {
  if (!options.autostart) return ["Autostart is left as it was, as asked."];
  try {
    return await (await assembly.autostart()).register(options);
  } catch (error) {
    return [`Autostart was not registered, so after a reboot run \`intentic-host run\`. ${messageOf(error)}`];
  }
}

async function waitOnline(machine: Machine, name: string): Promise<void> {
  const deadline = performance.now() + ONLINE_DEADLINE_MS;
  for (;;) {
    const status = await askAgent(machine, { op: "status" });
    const link = status?.links.find(({ sandboxUrl }) => linkName(sandboxUrl) === name);
    if (link?.state === "online") return;
    if (link?.state === "revoked") throw new Failure(`The link did not come online. ${link.lastError}`);
    if (performance.now() > deadline) {
      const cause = status
        ? `${link?.lastError ?? "The sandbox has not answered."} The agent keeps trying`
        : "The agent has stopped. Start it with `intentic-host run`";
      throw new Failure(
        `The link is saved, but did not come online within ${ONLINE_DEADLINE_MS / 1000} s. ${cause}; \`intentic-host doctor\` checks each hop.`,
      );
    }
    await sleep(POLL_MS);
  }
}

export async function setup(options: SetupOptions): Promise<void> {
  const name = acceptSandboxUrl(options.url, options.allowHttp);
  const assembly = assemble(thisMachine());
  const progress = setupProgress(process.env, process.stdout);
  await progress.step(
    "computer-enrolling",
    `Pairing with ${name}`,
    () => pair(assembly, name, options.pair),
    ({ id }) => `Paired as ${id}`,
  );
  const notes: string[] = [];
  const start = async (): Promise<void> => {
    notes.push(...(await registerAutostart(assembly, options)));
    notes.push(...(await ensureAgent(assembly, name)).notes);
    await waitOnline(assembly.machine, name);
  };
  try {
    await progress.step("computer-starting", "Starting the agent", start, () => "Connected: this computer is online");
  } finally {
    for (const note of notes) progress.note("computer-starting", note);
  }
  progress.note(
    "computer-starting",
    "`intentic-host status` shows what the sandbox may do here, and `intentic-host pause` stops it.",
  );
}
