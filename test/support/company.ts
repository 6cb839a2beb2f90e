import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer as createHttpServer } from "node:http";
import { createServer as createHttpsServer } from "node:https";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { startSandbox } from "./agent.js";
import { put, scratch } from "./machine.js";

/** A private CA, and a server certificate from it. */
export function privateCa(names = "DNS:sandbox.test,DNS:localhost,IP:127.0.0.1") {
  const folder = scratch();
  const issue = (name, ...more) =>
    execFileSync(
      "openssl",
      [
        "req",
        "-x509",
        "-newkey",
        "ec",
        "-pkeyopt",
        "ec_paramgen_curve:P-256",
        "-nodes",
        "-days",
        "2",
        "-subj",
        `/CN=Test ${name}`,
        "-keyout",
        `${name}.key`,
        "-out",
        `${name}.pem`,
        ...more,
      ],
      { cwd: folder, stdio: "pipe" },
    );
  issue("ca");
  issue(
    "server",
    "-CA",
    "ca.pem",
    "-CAkey",
    "ca.key",
    "-addext",
    `subjectAltName=${names}`,
    "-addext",
    "basicConstraints=CA:FALSE",
  );
  const read = (name) => readFileSync(join(folder, name), "utf8");
  return {
    file: join(folder, "ca.pem"),
    pem: read("ca.pem"),
    server: { key: read("server.key"), cert: read("server.pem") },
  };
}

export const secureSandbox = (ca, host = "sandbox.test", options = {}) =>
  startSandbox({ server: createHttpsServer(ca.server), origin: `https://${host}`, ...options });

/** Listens on loopback until the test ends, and gives the port. */
export async function listening(server) {
  const sockets = new Set();
  server.on("connection", (socket) => sockets.add(socket.on("error", () => undefined)));
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server.address().port;
}

export async function freePort() {
  const server = createServer();
  const port = await listening(server);
  await new Promise((resolve) => server.close(resolve));
  return port;
}

/** A proxy that takes every name to be this computer, so that no test looks one up. */
export async function loopbackProxy(server = createHttpServer()) {
  const tunnels = [];
  server.on("connect", ({ url }, client) => {
    tunnels.push(url);
    const far = connect(Number(url.split(":").at(-1)), "127.0.0.1", () => {
      client.write("HTTP/1.1 200 OK\r\n\r\n");
      client.pipe(far).pipe(client);
    });
    far.on("error", () => client.end("HTTP/1.1 502 Bad Gateway\r\n\r\n"));
    client.on("error", () => undefined).on("close", () => far.destroy());
  });
  return { tunnels, address: `127.0.0.1:${await listening(server)}` };
}

/** The real tinyproxy, asking for a password. It hands each tunnel on to a `loopbackProxy`. */
export async function tinyproxy(user, password) {
  const upstream = await loopbackProxy();
  const port = await freePort();
  const config = put(
    join(scratch(), "tinyproxy.conf"),
    `Port ${port}\nListen 127.0.0.1\nTimeout 600\nBasicAuth ${user} ${password}\nUpstream http ${upstream.address}\n`,
  );
  const child = spawn("tinyproxy", ["-d", "-c", config], { stdio: "ignore" });
  onTestFinished(() => void child.kill("SIGKILL"));
  const accepts = () =>
    new Promise((resolve) => {
      const socket = connect(port, "127.0.0.1", () => resolve(Boolean(socket.destroy()))).on("error", () =>
        resolve(false),
      );
    });
  await expect.poll(accepts).toBe(true);
  return { tunnels: upstream.tunnels, address: `127.0.0.1:${port}` };
}
