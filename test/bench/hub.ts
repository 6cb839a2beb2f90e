import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { os } from "@orpc/server";
import { RPCHandler } from "@orpc/server/ws";
import { WebSocket } from "ws";
import { askHub } from "../../adapters/hub/server/control.js";
import { withAgent } from "./rig.js";

const answering = (answer) => os.handler(({ input }) => answer(input));

/** Pairs a computer that has the real tool list, connects it and grants it a switch. */
async function bringUp(stateDir, id, result) {
  const [, url, pairing] = /--url (\S+) --pair (\S+)/.exec((await askHub(stateDir, { action: "pair", id })).command);
  const enrolled = await fetch(`${url}/system/hosts/enroll`, {
    method: "POST",
    headers: { "x-intentic-pair": pairing },
  });
  const { hostToken: token } = await enrolled.json();
  const socket = new WebSocket(`${url.replace("http", "ws")}/system/hosts/connect`).on("error", () => {});
  await once(socket, "open");
  await new Promise((listed) => {
    void new RPCHandler({
      describe: answering(() => ({ os: "Linux", arch: "x64", shell: "/bin/bash", home: "/home/ada", roots: [] })),
      setScopes: answering(() => ({ ok: true })),
      ping: answering(() => ({ ok: true })),
      mcp: answering((request) => (listed(undefined), { jsonrpc: "2.0", id: request.id, result })),
    }).upgrade(socket);
    socket.send(JSON.stringify({ type: "hello", token, version: "0.1.0" }));
  });
  await askHub(stateDir, { action: "grant", id, switches: { shell: "on" } });
}

/** What the hub's process writes, to files and sockets, for 100 computers, beside four times that for the first 25. */
export function hubWrites(program) {
  return withAgent(program, {}, async ({ sandbox, start, home }) => {
    const { result } = await sandbox.client.mcp({ jsonrpc: "2.0", id: 1, method: "tools/list" });
    const hub = start([...program, "hub", "--port", "0"], ["ignore", "pipe", "inherit"]);
    await once(hub.stdout.resume(), "data");
    const written = () => Number(/wchar: (\d+)/.exec(readFileSync(`/proc/${hub.pid}/io`, "utf8"))[1]) / 2 ** 20;
    const [before, after] = [written(), []];
    for (let count = 1; count <= 100; count++) {
      await bringUp(join(home, ".intentic", "hub"), `computer-${count}`, result);
      if (count % 25 === 0) after.push(await sleep(500).then(() => written() - before));
    }
    return { ours: after[3], baseline: 4 * after[0] };
  });
}
