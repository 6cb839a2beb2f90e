import { readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import type { Tell } from "../../ports/owner.js";
import type { Hub } from "../hub/server/hub.js";
import { AUDIT_FILE } from "../state/audit-file.js";
import { AuditReader } from "../state/audit-reader.js";
import { VERSION } from "../system/program.js";

export const DEMO_COMPUTER = "this-computer";
const SHOWN_LINES = 8;
const DEMO_FILE = "hello.txt";

type DemoCall = readonly [name: string, args: Record<string, unknown>];

/** A folder of the user's own is only looked at. */
export function demoCalls(scratch: string, ownFolder: boolean): DemoCall[] {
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

export async function demonstrate(hub: Hub, calls: readonly DemoCall[], stateDir: string, tell: Tell): Promise<void> {
  const { Client } = await import("@modelcontextprotocol/sdk/client/index.js");
  const { StreamableHTTPClientTransport } = await import("@modelcontextprotocol/sdk/client/streamableHttp.js");
  const client = new Client({ name: "intentic-host try", version: VERSION });
  await client.connect(
    new StreamableHTTPClientTransport(new URL(hub.mcpUrl(DEMO_COMPUTER)), {
      requestInit: { headers: { authorization: `Bearer ${hub.bridgeToken}` } },
    }),
  );
  for (const [name, args] of calls) {
    const { content } = await client.callTool({ name, arguments: args });
    const lines = (content as { text?: string }[]).flatMap(({ text = "" }) => text.trimEnd().split(/\r?\n/));
    const audited = (await readFile(join(stateDir, AUDIT_FILE), "utf8")).trimEnd().split("\n").at(-1);
    tell(
      "",
      `> ${name} ${JSON.stringify(args)}`,
      ...lines.slice(0, SHOWN_LINES).map((line) => `  ${line}`),
      `  audit: ${audited}`,
    );
  }
  await client.close();
}

export async function changesOnRecord(stateDir: string): Promise<number> {
  const reader = await AuditReader.open(stateDir);
  let changes = 0;
  for await (const batch of reader.history(0, false))
    changes += batch.filter((line) => line !== "torn" && line.phase === "start").length;
  await reader.close();
  return changes;
}

/** Removes the scratch folder, unless a client has changed something since the demo: that is the user's to keep. */
export async function removeIfUnused(scratch: string, stateDir: string, demoChanges: number): Promise<boolean> {
  if ((await changesOnRecord(stateDir)) > demoChanges) return false;
  await rm(scratch, { recursive: true, force: true, maxRetries: 5 });
  return true;
}
