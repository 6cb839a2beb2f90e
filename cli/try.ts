import { mkdir, mkdtemp, readFile, realpath, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Hub, startHub } from "../adapters/hub/server/hub.js";
import { AUDIT_FILE } from "../adapters/state/audit-file.js";
import { AuditReader } from "../adapters/state/audit-reader.js";
import { createLimitsFile } from "../adapters/state/limits-file.js";
import { thisMachine } from "../adapters/system/machine.js";
import { VERSION } from "../adapters/system/program.js";
import { limitLines } from "../domain/grant/effective-grant.js";
import { type Agent, startAgent } from "../adapters/daemon/agent.js";
import { pair } from "../domain/owner/pairing.js";
import { whenInterrupted } from "../adapters/daemon/signals.js";
import { assemble } from "./container.js";
import { say, sayJson } from "./print/output.js";
import { typedFolder } from "./flags/folder.js";

const NAME = "this-computer";
const ONLINE_DEADLINE_MS = 20_000;
const SHOWN_LINES = 8;
const DEMO_FILE = "hello.txt";

export interface TryOptions {
  readonly once: boolean;
  readonly json: boolean;
  readonly folder: string | undefined;
}

type DemoCall = readonly [name: string, args: Record<string, unknown>];

/** A folder of the user's own is only looked at. */
function demoCalls(scratch: string, ownFolder: boolean): DemoCall[] {
  const files: DemoCall[] = [
    ["write_file", { path: DEMO_FILE, content: "Hello from the sandbox.\n" }],
    ["read_file", { path: DEMO_FILE }],
  ];
  return [
    ["run_command", { command: "echo hello" }],
    ...(ownFolder ? [["list_dir", { path: ".", limit: 3 }] as const] : files),
    ["read_file", { path: join(scratch, "state", "config.json") }],
  ];
}

async function demonstrate(hub: Hub, calls: readonly DemoCall[], stateDir: string): Promise<void> {
  const { Client } = await import("@modelcontextprotocol/sdk/client/index.js");
  const { StreamableHTTPClientTransport } = await import("@modelcontextprotocol/sdk/client/streamableHttp.js");
  const client = new Client({ name: "intentic-host try", version: VERSION });
  await client.connect(
    new StreamableHTTPClientTransport(new URL(hub.mcpUrl(NAME)), {
      requestInit: { headers: { authorization: `Bearer ${hub.bridgeToken}` } },
    }),
  );
  for (const [name, args] of calls) {
    const { content } = await client.callTool({ name, arguments: args });
    const lines = (content as { text?: string }[]).flatMap(({ text = "" }) => text.trimEnd().split(/\r?\n/));
    const audited = (await readFile(join(stateDir, AUDIT_FILE), "utf8")).trimEnd().split("\n").at(-1);
    say(
      "",
      `> ${name} ${JSON.stringify(args)}`,
      ...lines.slice(0, SHOWN_LINES).map((line) => `  ${line}`),
      `  audit: ${audited}`,
    );
  }
  await client.close();
}

async function changesOnRecord(stateDir: string): Promise<number> {
  const reader = await AuditReader.open(stateDir);
  let changes = 0;
  for await (const batch of reader.history(0, false))
    changes += batch.filter((line) => line !== "torn" && line.phase === "start").length;
  await reader.close();
  return changes;
}

/** What a client made is the user's, and so is the record of it. */
async function cleanUp(scratch: string, stateDir: string, demoChanges: number): Promise<void> {
  if ((await changesOnRecord(stateDir)) <= demoChanges)
    await rm(scratch, { recursive: true, force: true, maxRetries: 5 });
  else process.stderr.write(`Files, the trash and the audit log are kept in ${scratch}\n`);
}

export async function tryIt({ once, json, folder: typed }: TryOptions): Promise<number> {
  const machine = thisMachine();
  const ownFolder = typed === undefined ? undefined : await typedFolder(typed, machine);
  const scratch = await realpath(await mkdtemp(join(tmpdir(), "intentic-try-")));
  const stateDir = join(scratch, "state");
  const folder = ownFolder ?? join(scratch, "folder");
  const inScratch = assemble({ ...machine, stateDir, usualStateDir: machine.stateDir });
  // The owner's pause and limits hold here too. They are only read.
  const assembly = { ...inScratch, ports: { ...inScratch.ports, limits: createLimitsFile(machine.stateDir) } };
  const interrupted = whenInterrupted(assembly.log);
  let hub: Hub | undefined;
  let agent: Agent | undefined;
  let demoChanges = 0;
  try {
    await mkdir(folder, { recursive: true });
    hub = await startHub();
    await pair(assembly, hub.url, hub.pair(NAME));
    await hub.grant(NAME, { shell: "on", write: "on", roots: folder });
    agent = await startAgent(assembly);
    await hub.waitOnline(NAME, ONLINE_DEADLINE_MS);
    if (json) {
      sayJson({ mcpUrl: hub.mcpUrl(NAME), token: hub.bridgeToken });
    } else {
      say(`A hub and an agent are running on ${hub.url}. Commands are on, and the allowed folder is ${folder}.`);
      const limits = (await agent.status()).links.flatMap(limitLines);
      if (limits.length > 0)
        say("Your own pause and limits hold here too, so calls may be refused:", ...limits.map((line) => `  ${line}`));
      await demonstrate(hub, demoCalls(scratch, ownFolder !== undefined), stateDir).finally(
        async () => (demoChanges = await changesOnRecord(stateDir)),
      );
      if (!once)
        say(
          "",
          `MCP URL:         ${hub.mcpUrl(NAME)}`,
          `Bearer token:    ${hub.bridgeToken}`,
          `Computers page:  ${hub.pageUrl}`,
          "",
          "Point an MCP client at it. Ctrl+C stops it.",
        );
    }
    return once ? 0 : await Promise.race([interrupted, agent.stopped.then(() => 0)]);
  } finally {
    await agent?.stop();
    await hub?.close();
    await cleanUp(scratch, stateDir, demoChanges);
  }
}
