import { mkdir, mkdtemp, realpath } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Hub, startHub } from "../adapters/hub/server/hub.js";
import { createLimitsFile } from "../adapters/state/limits-file.js";
import { thisMachine } from "../adapters/system/machine.js";
import { limitLines } from "../domain/grant/effective-grant.js";
import { type Agent, startAgent } from "../adapters/daemon/agent.js";
import { pair } from "../domain/owner/pairing.js";
import { whenInterrupted } from "../adapters/daemon/signals.js";
import { assemble } from "./container.js";
import { say, sayJson } from "./print/output.js";
import { typedFolder } from "./flags/folder.js";
import { changesOnRecord, DEMO_COMPUTER, demoCalls, demonstrate, removeIfUnused } from "../adapters/demo/demo.js";
import { assembleOwner } from "./owner-container.js";

const ONLINE_DEADLINE_MS = 20_000;

export interface TryOptions {
  readonly once: boolean;
  readonly json: boolean;
  readonly folder: string | undefined;
}

/** Runs a hub and an agent paired with it in this process, on scratch folders. Resolves with the exit code. */
export async function tryIt({ once, json, folder: typed }: TryOptions): Promise<number> {
  const machine = thisMachine();
  const ownFolder = typed === undefined ? undefined : await typedFolder(typed, machine);
  const scratch = await realpath(await mkdtemp(join(tmpdir(), "intentic-try-")));
  const stateDir = join(scratch, "state");
  const folder = ownFolder ?? join(scratch, "folder");
  // The owner's pause and limits hold here too. They are only read.
  const assembly = assemble(
    { ...machine, stateDir, usualStateDir: machine.stateDir },
    { limits: createLimitsFile(machine.stateDir) },
  );
  const interrupted = whenInterrupted(assembly.log);
  let hub: Hub | undefined;
  let agent: Agent | undefined;
  let demoChanges = 0;
  try {
    await mkdir(folder, { recursive: true });
    hub = await startHub();
    await pair(assembleOwner(assembly), hub.url, hub.pair(DEMO_COMPUTER));
    await hub.grant(DEMO_COMPUTER, { shell: "on", write: "on", roots: folder });
    agent = await startAgent(assembly);
    await hub.waitOnline(DEMO_COMPUTER, ONLINE_DEADLINE_MS);
    if (json) {
      sayJson({ mcpUrl: hub.mcpUrl(DEMO_COMPUTER), token: hub.bridgeToken });
    } else {
      say(`A hub and an agent are running on ${hub.url}. Commands are on, and the allowed folder is ${folder}.`);
      const limits = (await agent.status()).links.flatMap(limitLines);
      if (limits.length > 0)
        say("Your own pause and limits hold here too, so calls may be refused:", ...limits.map((line) => `  ${line}`));
      await demonstrate(hub, demoCalls(scratch, ownFolder !== undefined), stateDir, say).finally(
        async () => (demoChanges = await changesOnRecord(stateDir)),
      );
      if (!once)
        say(
          "",
          `MCP URL:         ${hub.mcpUrl(DEMO_COMPUTER)}`,
          `Bearer token:    ${hub.bridgeToken}`,
          `Computers page:  ${hub.pageUrl}  (works once)`,
          "",
          "Point an MCP client at it. Ctrl+C stops it.",
        );
    }
    return once ? 0 : await Promise.race([interrupted, agent.stopped.then(() => 0)]);
  } finally {
    await agent?.stop();
    await hub?.close();
    if (!(await removeIfUnused(scratch, stateDir, demoChanges)))
      process.stderr.write(`Files, the trash and the audit log are kept in ${scratch}\n`);
  }
}
