import { strict as assert } from "node:assert";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { GTK_PROGRAMS, refOf, startSessionBus } from "../support/gtk.js";
import { onPath, withAgent } from "./rig.js";

const TASK = "Work out 12 × 34 in a desktop calculator";

async function sum({ sandbox }) {
  for (let tries = 0; !(await sandbox.call("read_window", {})).text.includes('button "="'); tries++) {
    assert.ok(tries < 100, "The calculator did not come up.");
    await delay(200);
  }
  let bytes = 0;
  async function call(name, args) {
    const request = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: args } };
    const answer = await sandbox.client.mcp(request);
    bytes += Buffer.byteLength(JSON.stringify(request) + JSON.stringify(answer));
    return answer.result.content.map(({ text }) => text).join("\n");
  }
  const listing = await call("read_window", { window: "galculator" });
  const actions = "12*34=".split("").map((key) => ({ action: "left_click", ref: refOf(listing, `button "${key}"`) }));
  assert.match(await call("computer", { actions }), /= "408"/);
  assert.ok(bytes <= 5000, `The sum took ${bytes} bytes.`);
  return [`| ${TASK} | \`read_window\`, \`computer\` | ${bytes.toLocaleString("en")} |`];
}

/** The row for the table of tasks, measured on galculator under Xvfb. */
export async function desktopTaskRows(program) {
  const missing = GTK_PROGRAMS.filter((name) => !onPath(name));
  if (missing.length > 0) return [`| ${TASK} | Not measured: needs ${missing.join(", ")} | |`];
  const folder = mkdtempSync(join(tmpdir(), "ih-gtk-"));
  const server = spawn("Xvfb", ["-displayfd", "1", "-screen", "0", "1280x800x24", "-nolisten", "tcp", "-noreset"], {
    stdio: ["ignore", "pipe", "ignore"],
  });
  const children = [server];
  let bus;
  try {
    const DISPLAY = `:${String((await once(server.stdout, "data"))[0]).trim()}`;
    bus = await startSessionBus({ DISPLAY }, folder);
    children.push(spawn("openbox", ["--startup", "galculator"], { env: bus.env, stdio: "ignore" }));
    const env = { DISPLAY, DBUS_SESSION_BUS_ADDRESS: bus.env.DBUS_SESSION_BUS_ADDRESS };
    return await withAgent(program, { scopes: { screen: "on", control: "on" }, env }, sum);
  } finally {
    bus?.stop();
    for (const child of children) child.kill();
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  }
}
