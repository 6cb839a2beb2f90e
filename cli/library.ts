import { resolve } from "node:path";
import { thisMachine } from "../adapters/system/machine.js";
import { acceptSandboxUrl } from "../domain/common/sandbox-url.js";
import { type Agent, startAgent as start } from "../adapters/daemon/agent.js";
import { pair as pairAndSave } from "../domain/owner/pairing.js";
import { assemble, type Assembly } from "./container.js";
import { assembleOwner } from "./owner-container.js";

export type { Agent } from "../adapters/daemon/agent.js";
export type { AgentStatus } from "../domain/host.js";

export interface AgentOptions {
  /** `INTENTIC_HOST_HOME`, or else `~/.intentic/host`, by default. */
  readonly stateDir?: string;
}

export interface PairOptions extends AgentOptions {
  readonly url: string;
  readonly pairingToken: string;
  readonly allowHttp?: boolean;
}

function assembleAt(stateDir: string | undefined): Assembly {
  const machine = thisMachine();
  return assemble(
    stateDir === undefined ? machine : { ...machine, stateDir: resolve(stateDir), usualStateDir: machine.stateDir },
  );
}

/** Enrols with a sandbox and saves the link. An agent that is running on that state folder picks it up. */
export async function pair({
  url,
  pairingToken,
  allowHttp = false,
  stateDir,
}: PairOptions): Promise<{ sandboxUrl: string; id: string }> {
  const owner = assembleOwner(assembleAt(stateDir));
  const { sandboxUrl, id } = await pairAndSave(owner, acceptSandboxUrl(url, allowHttp), pairingToken);
  await owner.daemon.reload(sandboxUrl);
  return { sandboxUrl, id };
}

/** Serves the saved links from this process. Rejects if an agent is already running on that state folder. */
export function startAgent({ stateDir }: AgentOptions = {}): Promise<Agent> {
  return start(assembleAt(stateDir));
}
