// The process that holds a link's network namespace. It decides nothing: it opens the bridges that its agent lists.
// It outlives the agent while anything runs in the namespace, so that the next agent can take those processes over.
import { rmSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { createInterface } from "node:readline";
import { type Bridge, Bridges } from "./bridges.js";
import { CONTROL_SOCKET, isInhabited } from "./namespace.js";

const ORPHAN_CHECK_MS = 5000;

const folder = process.cwd();
const bridges = new Bridges();
let hasAgent = false;

function leaveIfUnused(): void {
  if (hasAgent || isInhabited(process.pid)) return;
  rmSync(folder, { recursive: true, force: true });
  process.exit(0);
}

async function serve(agent: Socket): Promise<void> {
  hasAgent = true;
  agent.write(`${process.pid}\n`);
  try {
    for await (const line of createInterface({ input: agent }))
      agent.write(`${JSON.stringify(await bridges.set(JSON.parse(line) as Record<string, Bridge>))}\n`);
  } catch {
    agent.destroy();
  }
  await bridges.set({});
  hasAgent = false;
  leaveIfUnused();
}

createServer((agent) => {
  agent.on("error", () => undefined);
  if (hasAgent) agent.end();
  else void serve(agent);
}).listen({ path: CONTROL_SOCKET }, () => process.stdout.write("ready\n"));
setInterval(leaveIfUnused, ORPHAN_CHECK_MS);
