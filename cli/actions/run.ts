import { updateSettings } from "../../adapters/network/settings.js";
import { thisMachine } from "../../adapters/system/machine.js";
import { requireLinks } from "../foreground.js";
import { ensureAgent, stopAgent } from "../../adapters/daemon/lifecycle.js";
import { assemble } from "../container.js";
import { say } from "../print/output.js";

export async function runInBackground(): Promise<void> {
  const assembly = assemble(thisMachine());
  await updateSettings(
    assembly,
    requireLinks(assembly).map(({ sandboxUrl }) => sandboxUrl),
  );
  const { status, started, notes } = await ensureAgent(assembly);
  say(...notes, `The agent is ${started ? "now" : "already"} running (pid ${status.pid}).`);
}

export async function stop(): Promise<void> {
  say((await stopAgent(assemble(thisMachine()))) ? "The agent has stopped." : "The agent was not running.");
}
