import { createHash, randomBytes } from "node:crypto";
import { existsSync, readdirSync, readFileSync, readlinkSync, symlinkSync } from "node:fs";
import { createServer as createHttpServer } from "node:http";
import { createServer as createHttpsServer } from "node:https";
import { createServer } from "node:net";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { createBubblewrap } from "../../adapters/confinement/bubblewrap.js";
import { findProgram } from "../../adapters/process/find-program.js";
import { isLocalAddress } from "../../adapters/relay/addresses.js";
import { thisMachine } from "../../adapters/system/machine.js";
import { freePort, listening, loopbackProxy, privateCa } from "../support/company.js";
import { lacks, put, scratch } from "../support/machine.js";
import { shellHost, succeeded } from "../support/shells.js";

const NO_PROXIES = Object.fromEntries(
  Object.keys(process.env).flatMap((name) => (/_proxy$/i.test(name) ? [[name, undefined]] : [])),
);

/** Every name leads to this computer, so no test looks one up. */
async function limitedHost(network, { env = {}, idleMs, resolve = async () => ["127.0.0.1"] } = {}) {
  const lookups = [];
  const confinement = (deps) =>
    createBubblewrap({ ...deps, idleMs, resolve: (name) => (lookups.push(name), resolve(name)) });
  const host = shellHost({ scopes: { write: "on" }, env: { ...NO_PROXIES, ...env }, confinement });
  const allow = (hosts) => host.setLimits({ all: { confine: true, network: hosts } });
  await allow(network);
  const relays = () =>
    readdirSync("/proc").filter((pid) => {
      try {
        return readlinkSync(`/proc/${pid}/cwd`).startsWith(join(host.stateDir, "relays"));
      } catch {
        return false;
      }
    });
  onTestFinished(() => relays().forEach((pid) => process.kill(Number(pid), "SIGKILL")));
  const written = (name) => (existsSync(join(host.folder, name)) ? readFileSync(join(host.folder, name), "utf8") : "");
  return { ...host, allow, lookups, relays, written };
}

const hello = (asked, answer) => answer.end(`hello ${asked.headers.host}${asked.url}`);
const web = (handler = hello) => listening(createHttpServer(handler));
const serve = (port, address = "127.0.0.1") =>
  `node -e 'require("http").createServer((q, r) => q.url == "/quit" ? process.exit() : r.end("inside"))` +
  `.listen(${port}, "${address}", ` +
  `() => fs.writeFileSync("up", "yes"))'`;
const fetched = (port) =>
  fetch(`http://127.0.0.1:${port}`).then(
    (reply) => reply.text(),
    () => "unreachable",
  );

describe.skipIf(lacks("bwrap", "nsenter", "curl", "python3"))("a limited network", () => {
  test("has no interface but loopback, and none of the computer's ports or abstract sockets", async () => {
    const port = await web();
    const name = `limited-network-${port}`;
    const abstract = createServer((socket) => socket.end()).listen(`\0${name}`);
    onTestFinished(() => void abstract.close());
    const host = await limitedHost([]);
    const reach = `curl -s localhost:${port}; grep -c ${name} /proc/net/unix`;
    expect(await host.run("tail -n +3 /proc/net/dev | cut -d: -f1 | xargs")).toBe(succeeded("lo"));
    expect(await host.run(reach)).toMatch(/stdout ---\n0\n[^]*--network localhost:PORT/);
    await host.allow(undefined);
    expect(await host.run(reach)).toMatch(/hello localhost:\d+\/1/);
  });

  test("says why a name lookup that goes past the proxy fails", async () => {
    const host = await limitedHost([]);
    const ask = `import socket; s = socket.socket(type=socket.SOCK_DGRAM); s.sendto(b"", ("127.0.0.1", ${await freePort()}))`;
    expect(await host.run(`python3 -c '${ask}'`)).toMatch(
      /only through the proxy.*such as ssh.*--network localhost:PORT/,
    );
  });

  test("tells no command of closing a connection that none was using", async () => {
    const port = await web();
    const host = await limitedHost([`app.test:${port}`, `127.0.0.1:${port}`]);
    expect(await host.run(`curl -s app.test:${port}`)).toContain("hello");
    await host.allow([]);
    expect(await host.run("true")).toBe(succeeded());
  });

  test("names a blocked host in the answer and once in the log, and never looks it up", async () => {
    const host = await limitedHost(["*.allowed.test"]);
    const text = await host.run("for i in 1 2 3; do curl -s https://other.test; done; curl -s 'http://a$(b).test'");
    expect(text.match(/`intentic-host limit --network other\.test:443`/g)).toHaveLength(1);
    expect(text).not.toContain("--network a");
    expect(host.audit.filter(({ tool }) => tool === "network")).toMatchObject([
      { outcome: "refused", args: { host: "other.test:443" } },
    ]);
    expect(host.lookups).toEqual([]);
    expect(await host.run("true")).toBe(succeeded());
  });

  test("lets a name lead to a local address only if that is named too", async () => {
    const port = await web();
    const host = await limitedHost(["*.allowed.test"]);
    const get = `curl -s 'http://a.allowed.test:${port}/x?y' -H 'Host: other.test'`;
    expect(await host.run(get)).toMatch(new RegExp(`leads to 127.0.0.1.*--network localhost:${port}\``));
    await host.allow(["*.allowed.test", `localhost:${port}`]);
    expect(await host.run(get)).toBe(succeeded(`hello a.allowed.test:${port}/x?y`));
  });

  test("carries TLS, Node's fetch and large bodies both ways", async () => {
    const ca = privateCa("DNS:a.test");
    const secure = await listening(createHttpsServer(ca.server, hello));
    const echo = await web((asked, answer) => asked.pipe(answer));
    const host = await limitedHost(["a.test", `localhost:${secure}`, `localhost:${echo}`], {
      env: { NODE_EXTRA_CA_CERTS: ca.file },
    });
    const body = randomBytes(5_000_000);
    put(join(host.folder, "body"), body);
    const greeting = succeeded(`hello a.test:${secure}/`);
    expect(await host.run(`curl -sS --cacert ${ca.file} https://a.test:${secure}`)).toBe(greeting);
    for (const how of [`http://a.test:${echo}`, `-p http://a.test:${echo}`, `localhost:${echo}`])
      expect(await host.run(`curl -sS --data-binary @body ${how} | sha256sum`)).toContain(
        createHash("sha256").update(body).digest("hex"),
      );
    for (const url of [`https://a.test:${secure}`, `http://localhost:${echo}`])
      expect(await host.run(`node -e 'fetch("${url}").then((r) => console.log("got", r.status))'`)).toContain(
        "got 200",
      );
  });

  test("a named port serves any client, even one that waits to be greeted and half closes", async () => {
    const server = createServer({ allowHalfOpen: true }, (socket) => {
      socket.write("hi ");
      void socket.on("data", () => undefined).on("end", () => setTimeout(() => socket.end("bye"), 20));
    });
    const port = await listening(server);
    const host = await limitedHost([`localhost:${port}`]);
    const client =
      `import socket; s = socket.create_connection(("localhost", ${port})); a = s.recv(3); ` +
      `s.shutdown(1); print((a + s.recv(3)).decode())`;
    expect(await host.run(`python3 -c '${client}'`)).toBe(succeeded("hi bye"));
  });

  test("goes through the company's proxy, which looks names up itself", async () => {
    const port = await web();
    const forwarder = createHttpServer((asked, answer) =>
      answer.end(`${asked.url} ${asked.headers["proxy-authorization"]}`),
    );
    const { address, tunnels } = await loopbackProxy(forwarder);
    const proxy = `http://me:pw@${address}`;
    const host = await limitedHost(["a.test"], {
      env: { HTTPS_PROXY: proxy, HTTP_PROXY: proxy },
      resolve: () => Promise.reject(new Error("unknown")),
    });
    expect(await host.run(`curl -sp http://a.test:${port}`)).toBe(succeeded(`hello a.test:${port}/`));
    expect(await host.run("curl -s http://a.test/x")).toBe(succeeded(`http://a.test/x Basic ${btoa("me:pw")}`));
    expect(await host.run("curl -s https://b.test; env")).not.toContain(address);
    expect(tunnels).toEqual([`a.test:${port}`]);
  });

  test("a running job follows the list, and loses a connection that is no longer allowed", async () => {
    const port = await web((_asked, answer) => answer.write("open\n"));
    const host = await limitedHost([]);
    const hold = (name, how) =>
      `(until curl -sfN ${how} > ${name}; [ -s ${name} ]; do sleep .1; done; echo cut >> ${name})`;
    const ways = { plain: `http://a.test:${port}`, tunnel: `-p http://a.test:${port}`, port: `localhost:${port}` };
    const command = `${Object.entries(ways)
      .map(([name, how]) => `${hold(name, how)} &`)
      .join(" ")} sleep 60`;
    await host.call("start_job", { name: "a", command });
    const states = () => Object.keys(ways).map(host.written);
    await host.allow(["a.test", `localhost:${port}`]);
    await expect.poll(states).toEqual(Array(3).fill("open\n"));
    await host.allow([]);
    await expect.poll(states).toEqual(Array(3).fill("open\ncut\n"));
  });

  test("work that started with an open network ends when it is limited", async () => {
    const host = await limitedHost(undefined);
    const running = host.run("echo yes > up; sleep 60");
    await expect.poll(() => host.written("up")).toBe("yes\n");
    await host.allow([]);
    expect(await running).toMatch(/confine/);
  });

  test("a leftover's server is reached by commands and the owner, and keeps the relay until it ends", async () => {
    const port = await freePort();
    const host = await limitedHost([], { idleMs: 300 });
    await host.run(`${serve(port, "0.0.0.0")} > /dev/null 2>&1 &`);
    await expect.poll(() => fetched(port)).toBe("inside");
    await expect(fetch(`http://127.0.0.2:${port}`)).rejects.toThrow();
    await new Promise((resolve) => setTimeout(resolve, 800));
    expect(await host.run(`curl -s localhost:${port}`)).toBe(succeeded("inside"));
    await fetch(`http://127.0.0.1:${port}/quit`).catch(() => undefined);
    // This ends the spare shell, which would keep the relay for its own 20 s.
    await host.close();
    await expect.poll(host.relays).toEqual([]);
    expect(await fetched(port)).toBe("unreachable");
    expect(readdirSync(join(host.stateDir, "relays"))).toEqual([]);
  });

  test("says when a server's port is taken outside", async () => {
    const port = await web();
    const host = await limitedHost([]);
    const text = await host.run(`${serve(port)} & until [ -e up ]; do sleep .05; done; curl -s localhost:${port}`);
    await host.run(`curl -s localhost:${port}/quit`);
    expect(text).toContain("inside");
    expect(text).toContain(`Port ${port} is taken outside`);
    expect(await fetched(port)).toMatch(/^hello/);
  });

  test("a killed relay is replaced, and what was running is told", async () => {
    const port = await web();
    const host = await limitedHost([`localhost:${port}`]);
    const running = host.run(`echo yes > up; while curl -so /dev/null localhost:${port}; do sleep .1; done; sleep .2`);
    await expect.poll(() => host.written("up")).toBe("yes\n");
    for (const pid of host.relays()) process.kill(Number(pid), "SIGKILL");
    expect(await running).toContain("relay of the confined network was ended");
    expect(await host.run(`curl -s localhost:${port}`)).toContain("hello");
  });

  test.each([
    ["missing", undefined, /install "util-linux"/],
    [
      "not permitted",
      "#!/bin/sh\necho 'nsenter: Operation not permitted' >&2; exit 1",
      /not permitted.*--lift network/,
    ],
  ])("with nsenter %s, commands are refused with the fix", async (_name, nsenter, fix) => {
    const PATH = scratch();
    symlinkSync(findProgram(thisMachine(process.env), "bwrap"), join(PATH, "bwrap"));
    if (nsenter) put(join(PATH, "nsenter"), nsenter, { mode: 0o755 });
    const host = await limitedHost([], { env: { PATH } });
    expect(await host.run("echo yes > ran")).toMatch(fix);
    expect(host.written("ran")).toBe("");
    const confinement = createBubblewrap(host);
    expect(await confinement.problem()).toBeUndefined();
    expect(await confinement.problem({ network: true })).toMatch(fix);
  });
});

test("local addresses are known in every spelling", () => {
  const local =
    "0.0.0.0 127.9.9.9 10.1.1.1 172.31.0.1 169.254.1.1 100.64.0.1 :: ::1 fd00::1 fe80::1%lo ::ffff:10.0.0.1";
  expect(`${local} ::ffff:7f00:1 64:ff9b::a00:1`.split(" ").filter((one) => !isLocalAddress(one))).toEqual([]);
  expect(["203.0.113.7", "2001:db8::7", "64:ff9b::cb00:7107"].filter(isLocalAddress)).toEqual([]);
});
