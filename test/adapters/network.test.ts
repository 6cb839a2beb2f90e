import { X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { createServer as createHttpServer } from "node:http";
import { createServer } from "node:net";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { keychainCertificates } from "../../adapters/network/trust/macos-keychain.js";
import { linuxCertificates } from "../../adapters/network/trust/bundles.js";
import { endpointOf } from "../../adapters/network/endpoint.js";
import { probeHops } from "../../adapters/network/probe.js";
import { proxyFor } from "../../adapters/network/proxy-choice.js";
import {
  keepSettingsOf,
  rememberSettings,
  settingsFor,
  settingsInEnvironment,
} from "../../adapters/network/settings.js";
import { systemClock } from "../../adapters/system/clock.js";
import { startSandbox } from "../support/agent.js";
import { freePort, listening, loopbackProxy, privateCa, secureSandbox } from "../support/company.js";
import { lacks, put, scratch } from "../support/machine.js";

const around = (env = {}, clock = systemClock) => ({
  machine: { platform: "linux", home: "/home/ann", stateDir: scratch(), env },
  log: () => undefined,
  clock,
  systemCertificates: linuxCertificates,
});
const choose = (url, env) =>
  proxyFor(endpointOf(new URL(url)), settingsInEnvironment({ platform: "linux", home: "/home/ann", env }));

test.each([
  [{ HTTPS_PROXY: "http://proxy.test:3128/" }, { host: "proxy.test", port: 3128, secure: false }],
  [
    { https_proxy: ' "proxy.test:8080" \r', HTTPS_PROXY: "other.test" },
    { host: "proxy.test", port: 8080 },
  ],
  [
    { https_proxy: "", HTTPS_PROXY: "HTTPS://[fd00::1]" },
    { host: "fd00::1", port: 443, secure: true },
  ],
])("the proxy in %j", (env, proxy) => expect(choose("wss://box.test", env)).toMatchObject(proxy));

test.each([
  ["ann:p%40ss%20%C3%A9", "ann:p@ss é"],
  ["ann:p@s/s#?:100%", "ann:p@s/s#?:100%"],
  ["CORP\\ann:x", "CORP\\ann:x"],
])("the credentials %s", (typed, sent) => {
  const { host, authorization } = choose("https://box.test", { HTTPS_PROXY: `http://${typed}@proxy.test:1` });
  expect([host, Buffer.from(authorization.slice(6), "base64").toString()]).toEqual(["proxy.test", sent]);
});

test.each(["socks5://ann:hunter2@proxy.test:1", "http://ann:hunter2", "http://ann:hunter2@pro xy"])(
  "%s is refused without being quoted",
  (HTTPS_PROXY) => {
    expect(() => choose("https://box.test", { HTTPS_PROXY })).toThrow(/^HTTPS_PROXY (?!.*hunter2)/);
  },
);

test.each([
  ...["localhost", "127.9.9.9", "[::1]", "[::ffff:127.0.0.1]"].map((host) => [host, "", true]),
  ...[
    "*",
    "corp.test",
    ".corp.test",
    "*.CORP.test",
    "a.test, corp.test.;b.test",
    "box.corp.test:443",
    "https://box.corp.test/",
  ].map((entry) => ["box.corp.test", entry, true]),
  ...["", ",", ".", "orp.test", "box.corp.test:80", "10.0.0.0/8"].map((entry) => ["box.corp.test", entry, false]),
  ...["10.1.2.3", "10.0.0.0/8", "10.*"].map((entry) => ["10.1.2.3", entry, true]),
  ...["2.3", "10.0.0.0/16", "10.0.0.0/99", "::/0"].map((entry) => ["10.1.2.3", entry, false]),
  ...["fd00::1", "[fd00::1]:443", "fd00::/8"].map((entry) => ["[fd00::1]", entry, true]),
  ["box.localhost", "", false],
  ["127.0.0.1.test", "", false],
])("%s with no_proxy=%j goes direct: %s", (host, no_proxy, direct) => {
  expect(choose(`https://${host}`, { HTTPS_PROXY: "proxy.test", no_proxy }) === undefined).toBe(direct);
});

test("each scheme has its own variable", () => {
  expect([
    choose("https://box.test", { HTTP_PROXY: "p.test" }),
    choose("ws://box.test", { HTTP_PROXY: "p.test" })?.host,
  ]).toEqual([undefined, "p.test"]);
});

test("settings are remembered for each sandbox, CAs add up, and the newer proxy setting holds", async () => {
  const where = around({ HTTPS_PROXY: "", SSL_CERT_FILE: "~/own.pem" });
  const [url, later] = [new URL("wss://a.test/system"), Date.now() + 60_000];
  await rememberSettings(where, "https://a.test", {
    proxies: { HTTPS_PROXY: "saved", NO_PROXY: "x" },
    cas: [{ setting: "SSL_CERT_FILE", path: "/saved.pem" }],
  });
  await rememberSettings(where, "https://b.test", { proxies: {}, cas: [] });
  expect(settingsFor(where, url, later)).toMatchObject({
    proxies: { HTTPS_PROXY: "", NO_PROXY: "x" },
    cas: [{ path: "/saved.pem" }, { path: "/home/ann/own.pem" }],
  });
  expect(settingsFor(where, url, 0).proxies).toEqual({ HTTPS_PROXY: "saved", NO_PROXY: "x" });
  await keepSettingsOf(where, ["https://b.test"]);
  expect(settingsFor(where, url, 0).proxies).toEqual({ HTTPS_PROXY: "" });
});

test("a damaged settings file is logged by name and never quoted", () => {
  const lines = [];
  const where = { ...around({ NO_PROXY: "x" }), log: (line) => lines.push(line) };
  put(join(where.machine.stateDir, "network.json"), '{"a": hunter2}');
  expect([settingsFor(where, new URL("https://a.test")).proxies, lines]).toEqual([
    { NO_PROXY: "x" },
    [expect.stringMatching(/^(?!.*hunter2).*network.json/)],
  ]);
});

describe.skipIf(lacks("openssl"))("probing each hop", () => {
  const failure = async (where, url) => {
    const hops = await probeHops(where, url);
    expect(hops.map(({ ok }) => ok)).toEqual(hops.map((_hop, index) => index < hops.length - 1));
    return `${hops.at(-1).hop}: ${hops.at(-1).detail}`;
  };

  test("a good way passes every hop, and sends nothing", async () => {
    const [ca, proxy] = [privateCa(), await loopbackProxy()];
    const sandbox = await secureSandbox(ca);
    const hops = await probeHops(
      around({ HTTPS_PROXY: `ann:hunter2@${proxy.address}`, SSL_CERT_FILE: ca.file }),
      sandbox.url,
    );
    expect(hops.map(({ hop, ok }) => ok && hop)).toEqual(["proxy", "name lookup", "connection", "TLS", "WebSocket"]);
    expect([JSON.stringify(hops).includes("hunter2"), sandbox.hellos, sandbox.enrolments]).toEqual([false, [], 0]);
  });

  test("it stops at the hop that fails, with the fix", async () => {
    const [closed, plain, proxy] = [await freePort(), await startSandbox(), await loopbackProxy()];
    const notFound = await listening(createHttpServer((_request, response) => response.writeHead(404).end()));
    const answering = async (text) => ({
      HTTPS_PROXY: `127.0.0.1:${await listening(createServer((socket) => socket.once("data", () => socket.write(text))))}`,
    });
    expect(await failure(around({ HTTPS_PROXY: `127.0.0.1:${closed}` }), "https://sandbox.test")).toMatch(
      /^proxy: .*can't be reached/,
    );
    expect(await failure(around({ HTTPS_PROXY: "socks5://127.0.0.1" }), "https://sandbox.test")).toMatch(
      /^proxy: .*SOCKS/,
    );
    expect(
      await failure(
        around(await answering("HTTP/1.1 407 No\r\nProxy-Authenticate: NTLM\r\n\r\n")),
        "https://sandbox.test",
      ),
    ).toMatch(/^proxy: .*NTLM/);
    expect(await failure(around(await answering("HTTP/1.1 403 No\r\n\r\n")), "https://sandbox.test")).toMatch(
      /^proxy: .*does not allow/,
    );
    expect(
      await failure(around(await answering(`HTTP/1.1 200 OK\r\nX: ${"x".repeat(100_000)}`)), "https://sandbox.test"),
    ).toMatch(/^proxy: .*did not answer as an HTTP proxy/);
    expect(await failure(around({ HTTPS_PROXY: proxy.address }), `https://sandbox.test:${closed}`)).toMatch(
      /^connection: .*could not reach/,
    );
    expect(await failure(around(), `http://127.0.0.1:${closed}`)).toMatch(/^connection: Connection refused/);
    expect(await failure(around(), plain.url.replace("http", "https"))).toMatch(/^TLS: .*does not speak TLS/);
    expect(await failure(around(), (await secureSandbox(privateCa(), "localhost")).url)).toMatch(
      /^TLS: .*NODE_EXTRA_CA_CERTS/,
    );
    expect(await failure(around(), `http://127.0.0.1:${notFound}`)).toMatch(/^WebSocket: .*HTTP 404/);
  });

  test.each([
    ["https", "TLS"],
    ["http", "WebSocket"],
  ])("a silent %s server meets the deadline at %s, and is hung up on", async (scheme, hop) => {
    let expire;
    let hungUp = false;
    const port = await listening(
      createServer((socket) => socket.once("data", () => expire()).on("close", () => (hungUp = true))),
    );
    const clock = { after: (_ms, task) => ((expire = task), () => undefined) };
    expect(await failure(around({}, clock), `${scheme}://127.0.0.1:${port}`)).toContain(`${hop}: No answer came`);
    await expect.poll(() => hungUp).toBe(true);
  });
});

test.skipIf(lacks("openssl"))("of a keychain's certificates, only the CAs that macOS trusts are taken", async () => {
  const [trusted, distrusted] = [privateCa(), privateCa()];
  const run = async ({ args }) =>
    args[0] === "find-certificate"
      ? { stdout: Buffer.from(distrusted.pem + trusted.server.cert + trusted.pem) }
      : { code: readFileSync(args[2], "utf8") === distrusted.pem ? 1 : 0 };
  expect(await keychainCertificates({ runner: { run } })).toEqual([new X509Certificate(trusted.pem).toString()]);
});
