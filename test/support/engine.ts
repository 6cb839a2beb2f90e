import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { scratch } from "./machine.js";

/** One log line in the Engine API's multiplexed format. */
function frame(stream, text) {
  const header = Buffer.of(stream === "stderr" ? 2 : 1, 0, 0, 0, 0, 0, 0, 0);
  header.writeUInt32BE(Buffer.byteLength(text), 4);
  return Buffer.concat([header, Buffer.from(text)]);
}

/** A stub Engine API on a socket of its own, for the real `docker` client. Log lines that begin with "err" go to stderr. */
export async function startEngine() {
  const socket = join(scratch(), "engine.sock");
  const containers = new Map();
  const engine = {
    socket,
    env: { DOCKER_HOST: `unix://${socket}` },
    containers,
    actions: [],
    queries: [],
    /** Runs before each action, which it can delay, or fail by throwing. */
    beforeAction: undefined,
    add: (name, { running = true, image = "sandbox:1", log = [] } = {}) =>
      containers.set(name, { running, image, log }),
  };

  const server = createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, "http://engine");
    const json = (status, body) =>
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
    if (pathname.endsWith("/_ping")) return response.writeHead(200, { "api-version": "1.44" }).end("OK");
    if (pathname.endsWith("/containers/json")) {
      engine.queries.push(Object.fromEntries(searchParams));
      const [part = ""] = Object.keys(JSON.parse(searchParams.get("filters") ?? "{}").name ?? {});
      const shown = [...containers].filter(
        ([name, { running }]) => name.includes(part) && (running || searchParams.has("all")),
      );
      return json(
        200,
        shown.map(([name, { running, image }]) => ({
          Id: name,
          Names: [`/${name}`],
          Image: image,
          State: running ? "running" : "exited",
          Status: running ? "Up 2 hours" : "Exited (0) 1 hour ago",
        })),
      );
    }
    const [, name, verb] = /\/containers\/([^/]+)\/(\w+)$/.exec(pathname) ?? [];
    const container = containers.get(name);
    if (!container) return json(404, { message: `No such container: ${name}` });
    if (verb === "json")
      return json(200, { Id: name, Name: `/${name}`, Config: { Tty: false }, State: { Running: container.running } });
    if (verb === "logs") {
      const stamp = (index) =>
        searchParams.has("timestamps") ? `2026-01-01T00:00:00.${String(index).padStart(9, "0")}Z ` : "";
      const frames = container.log.map((line, index) =>
        frame(line.startsWith("err") ? "stderr" : "stdout", `${stamp(index)}${line}\n`),
      );
      return response.end(Buffer.concat(frames.slice(-Number(searchParams.get("tail")))));
    }
    try {
      await engine.beforeAction?.(`${verb} ${name}`);
    } catch (error) {
      return json(500, { message: error.message });
    }
    container.running = verb !== "stop";
    engine.actions.push(`${verb} ${name}`);
    response.writeHead(204).end();
  });
  await once(server.listen(socket), "listening");
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return engine;
}
