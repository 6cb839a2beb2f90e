import { X509Certificate } from "node:crypto";
import { readdirSync, statSync } from "node:fs";
import { createServer as createHttpsServer } from "node:https";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { computer, PROGRAM, startSandbox } from "../support/agent.js";
import { loopbackProxy, privateCa, secureSandbox, tinyproxy } from "../support/company.js";
import { start } from "../support/hub-cli.js";
import { lacks, put } from "../support/machine.js";

const PASSWORD = "s3cret-Passw0rd";

const setupWith = (machine, sandbox, env) =>
  machine.start(["setup", "--url", sandbox.url, "--pair", sandbox.pairing()], { env }).done;

describe.skipIf(lacks("openssl", "tinyproxy"))("on a company network", () => {
  test("enrolment and the socket go through tinyproxy with a private CA, also at the next login", async () => {
    const [machine, ca, proxy] = [computer(), privateCa(), await tinyproxy("ann", PASSWORD)];
    const sandbox = await secureSandbox(ca, "sandbox.test", { scopes: { write: "on" } });
    put(join(machine.folder, "ca.pem"), ca.pem);
    const result = await setupWith(machine, sandbox, {
      https_proxy: `http://ann:${PASSWORD}@${proxy.address}`,
      NODE_EXTRA_CA_CERTS: "ca.pem",
    });
    expect(result).toMatchObject({ code: 0, stderr: "" });
    expect(sandbox.hellos[0].headers).toMatchObject({ host: new URL(sandbox.url).host });
    expect(sandbox.hellos[0].headers).not.toHaveProperty("proxy-authorization");

    await machine.cli("run", "--stop");
    sandbox.socket = undefined;
    const tunnelsBefore = proxy.tunnels.length;
    machine.start(["run", "--foreground"], { cwd: machine.home, env: { NODE_EXTRA_CA_CERTS: privateCa().file } });
    await sandbox.online();
    expect(proxy.tunnels.length).toBeGreaterThan(tunnelsBefore);
    await sandbox.call("write_file", { path: "large.txt", content: "x".repeat(3_000_000) });
    expect(statSync(join(machine.home, "large.txt")).size).toBe(3_000_000);

    const holders = () =>
      readdirSync(machine.stateDir, { recursive: true }).filter(
        (name) => statSync(join(machine.stateDir, name)).isFile() && machine.read(name).includes(PASSWORD),
      );
    expect([holders(), statSync(join(machine.stateDir, "network.json")).mode & 0o777]).toEqual([
      ["network.json"],
      0o600,
    ]);
    expect(result.stdout + (await machine.cli("status", "--json")).stdout).not.toContain(PASSWORD);
    await machine.cli("uninstall");
    expect(holders()).toEqual([]);
  });

  test("a wrong or missing proxy password is said at once, and not shown", async () => {
    const [machine, proxy] = [computer(), await tinyproxy("ann", "other")];
    const sandbox = await secureSandbox(privateCa());
    const wrong = await setupWith(machine, sandbox, { HTTPS_PROXY: `ann:${PASSWORD}@${proxy.address}` });
    expect(wrong).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/^error: The proxy .* refused the user name or password/),
    });
    expect(wrong.stdout + wrong.stderr).not.toContain(PASSWORD);
    expect((await setupWith(machine, sandbox, { HTTPS_PROXY: proxy.address })).stderr).toContain(
      "wants a user name and password",
    );
  });

  test("an agent that is already running follows a new setup, and keeps its other link", async () => {
    const [machine, ca] = [computer(), privateCa()];
    const [local, far] = [await startSandbox(), await secureSandbox(ca)];
    const [older, newer] = [await loopbackProxy(), await loopbackProxy(createHttpsServer(ca.server))];
    await setupWith(machine, local, { HTTP_PROXY: older.address, HTTPS_PROXY: older.address });
    expect(
      await setupWith(machine, far, { HTTPS_PROXY: `https://${newer.address}`, SSL_CERT_FILE: ca.file }),
    ).toMatchObject({ code: 0, stderr: "" });
    expect([older.tunnels, local.hellos.length]).toEqual([[], 1]);
  });

  test("run with a new proxy saves it, and keeps the remembered CA", async () => {
    const [machine, ca, older, newer] = [computer(), privateCa(), await loopbackProxy(), await loopbackProxy()];
    const sandbox = await secureSandbox(ca);
    await setupWith(machine, sandbox, { HTTPS_PROXY: older.address, SSL_CERT_FILE: ca.file });
    await machine.start(["run"], { env: { HTTPS_PROXY: newer.address } }).done;
    sandbox.socket.terminate();
    await expect.poll(() => sandbox.hellos).toHaveLength(2);
    expect(newer.tunnels).toHaveLength(1);
  });

  test("an unencrypted link goes through HTTP_PROXY", async () => {
    const [machine, proxy, sandbox] = [
      computer(),
      await loopbackProxy(),
      await startSandbox({ origin: "http://sandbox.test" }),
    ];
    const { code } = await machine.start(["setup", "--allow-http", "--url", sandbox.url, "--pair", sandbox.pairing()], {
      env: { HTTP_PROXY: proxy.address },
    }).done;
    expect([code, proxy.tunnels.length]).toEqual([0, 2]);
  });

  test.each([
    ["a folder of CAs", (ca) => ({ SSL_CERT_DIR: dirname(ca.file) })],
    ["a DER export", (ca) => ({ NODE_EXTRA_CA_CERTS: put(`${ca.file}.cer`, new X509Certificate(ca.pem).raw) })],
    [
      "a quoted path to a UTF-16 file",
      (ca) => ({
        NODE_EXTRA_CA_CERTS: `"${put(`${ca.file}.txt`, `\ufeff${ca.pem.replaceAll("\n", "\r\n")}`, { encoding: "utf16le" })}" `,
      }),
    ],
  ])("%s is trusted", async (_kind, settings) => {
    const ca = privateCa();
    expect((await setupWith(computer(), await secureSandbox(ca, "127.0.0.1"), settings(ca))).code).toBe(0);
  });

  test.skipIf(process.platform !== "linux" || lacks("bwrap"))(
    "a CA in the system's own bundle is trusted",
    async () => {
      const [machine, ca] = [computer(), privateCa()];
      const sandbox = await secureSandbox(ca, "localhost");
      const withBundle = [
        "--dev-bind",
        "/",
        "/",
        "--tmpfs",
        "/etc/ssl/certs",
        "--ro-bind",
        ca.file,
        "/etc/ssl/certs/ca-certificates.crt",
      ];
      const env = { HOME: machine.home, PATH: process.env.PATH };
      expect(
        await start("bwrap", [...withBundle, ...PROGRAM, "setup", "--url", sandbox.url, "--pair", sandbox.pairing()], {
          env,
        }).finished,
      ).toMatchObject({ code: 0, stderr: "" });
    },
  );

  test("nothing switches the certificate check off, for enrolment or the socket", async () => {
    const machine = computer({ env: { NODE_TLS_REJECT_UNAUTHORIZED: "0", SSL_CERT_FILE: "/missing/ca.pem" } });
    const sandbox = await secureSandbox(privateCa(), "localhost");
    expect((await machine.setup(sandbox)).stderr).toMatch(
      /error: .*certificate is not trusted.*NODE_EXTRA_CA_CERTS.*missing\/ca.pem\) can't be used: it does not exist/,
    );
    machine.link(sandbox);
    await machine.cli("run");
    await expect.poll(async () => (await machine.status()).links[0].lastError).toContain("certificate is not trusted");
    expect([sandbox.enrolments, sandbox.hellos]).toEqual([0, []]);
  });

  test("a trusted certificate for another name is refused through a proxy too", async () => {
    const [ca, proxy] = [privateCa(), await loopbackProxy()];
    for (const host of ["other.test", "192.0.2.1"]) {
      const sandbox = await secureSandbox(ca, host);
      expect(
        (await setupWith(computer(), sandbox, { HTTPS_PROXY: proxy.address, NODE_EXTRA_CA_CERTS: ca.file })).stderr,
      ).toContain("certificate is not trusted");
      expect(sandbox.enrolments).toBe(0);
    }
  });
});
