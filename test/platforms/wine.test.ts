import { X509Certificate } from "node:crypto";
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { startHub } from "../../adapters/hub/server/hub.js";
import { startSandbox } from "../support/agent.js";
import { privateCa, secureSandbox } from "../support/company.js";
import { lacks, put } from "../support/machine.js";
import { createWindows } from "../support/wine.js";

const RUN_KEY = "HKCU\\Software\\Microsoft\\Windows\\CurrentVersion\\Run";

describe.skipIf(process.platform !== "linux" || lacks("wine", "wineserver", "node.exe", "openssl"))(
  "a Windows Node under Wine",
  { timeout: 240_000 },
  () => {
    let windows;
    beforeAll(async () => void (windows = await createWindows()), 240_000);
    afterAll(() => windows?.close());

    async function setup(url, pairing, env = {}, ...flags) {
      onTestFinished(() => windows.cli(["uninstall"], env));
      const result = await windows.cli(["setup", "--url", url, "--pair", pairing, ...flags], env);
      expect(result, result.output).toMatchObject({ code: 0 });
      return result.output;
    }
    const status = async (env = {}) => JSON.parse((await windows.cli(["status", "--json"], env)).output);

    async function runValue() {
      await windows.wine(["reg", "export", RUN_KEY, "C:\\run.reg", "/y"]);
      return /^"IntenticHost"="(.*)"/m
        .exec(readFileSync(windows.unix("C:\\run.reg"), "utf16le"))?.[1]
        .replace(/\\(.)/g, "$1");
    }

    test("it links to the hub, and the file tools and the gate take Windows spellings", async () => {
      const hub = await startHub();
      onTestFinished(() => hub.close());
      const work = `${windows.home}\\Work é`;
      mkdirSync(windows.unix(work));
      put(windows.unix(`${windows.home}\\secret.txt`), "outside");
      await setup(hub.url, hub.pair("pc"), {}, "--no-autostart");
      await hub.grant("pc", { write: "on", roots: '"%USERPROFILE%/work É\\"\r\n' });
      const call = async (name, args) => {
        const headers = {
          authorization: `Bearer ${hub.bridgeToken}`,
          "content-type": "application/json",
          accept: "application/json",
        };
        const response = await fetch(hub.mcpUrl("pc"), {
          method: "POST",
          headers,
          body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: args } }),
        });
        const { content, isError = false } = (await response.json()).result;
        return { isError, text: content[0].text };
      };
      const succeed = async (name, args) => {
        const { isError, text } = await call(name, args);
        expect(isError, `${name}: ${text}`).toBe(false);
        return text;
      };

      await succeed("write_file", { path: "Sub/A long name.txt", content: "a\r\nb\r\n" });
      await succeed("edit_file", { path: "sub\\a LONG name.txt", edits: [{ oldText: "a\nb", newText: "€\nb" }] });
      await succeed("write_file", { path: "Sub/A long name.txt", content: "c\r\n", append: true });
      for (const folder of [
        work.toUpperCase(),
        work.replaceAll("\\", "/"),
        `\\\\?\\${work}`,
        work.slice(2),
        "~\\Work é",
      ]) {
        expect(await succeed("read_file", { path: `${folder}\\Sub\\A long name.txt` })).toBe("€\r\nb\r\nc\r\n");
      }
      expect(JSON.parse(await succeed("list_dir", { path: "Sub" }))).toMatchObject([
        { name: "A long name.txt", kind: "file" },
      ]);
      await succeed("move_file", { from: "Sub\\A long name.txt", to: "moved.txt" });
      await succeed("trash_file", { path: "moved.txt" });
      expect(existsSync(windows.unix(`${work}\\moved.txt`))).toBe(false);
      await succeed("undo_change", {});
      expect(readFileSync(windows.unix(`${work}\\moved.txt`), "utf8")).toBe("€\r\nb\r\nc\r\n");

      const refusals = {
        "..\\secret.txt": /outside/,
        "moved.txt:stream": /alternate data stream/,
        "NUL.txt": /reserves/,
        "moved.txt.": /ends in a dot/,
        "C:moved.txt": /drive letter/,
        "\\\\.\\C:\\x": /device/,
      };
      for (const [path, reason] of Object.entries(refusals))
        expect(await call("read_file", { path })).toEqual({ isError: true, text: expect.stringMatching(reason) });

      await hub.grant("pc", { write: "on" });
      const shortName = /(\S+~\S+)\s+\.intentic/.exec(
        (await windows.wine(["cmd", "/c", "dir", "/x", "/a", windows.home])).output,
      )[1];
      for (const folder of [".INTENTIC", shortName]) {
        expect(await call("read_file", { path: `~\\${folder}\\host\\config.json` })).toEqual({
          isError: true,
          text: expect.stringMatching(/protected/i),
        });
      }
      expect(await runValue()).toBeUndefined();
    });

    test("the Run key replaces the stock one, starts the agent on its moved state folder, and goes with uninstall", async () => {
      const [sandbox, env] = [await startSandbox(), { INTENTIC_HOST_HOME: "C:\\state 50% é" }];
      await windows.wine(["reg", "add", RUN_KEY, "/v", "IntenticHost", "/d", "stock.exe run", "/f"]);
      await setup(sandbox.url, sandbox.pairing(), env);
      await sandbox.online();
      await expect.poll(async () => (await sandbox.client.describe()).machineId).toMatch(/^[\da-f]{32}$/);
      const [host, headless, ...command] = (await runValue())
        .match(/"[^"]*"|\S+/g)
        .map((word) => word.replaceAll('"', ""));
      expect([host.toLowerCase(), headless, command]).toEqual([
        "c:\\windows\\system32\\conhost.exe",
        "--headless",
        [...windows.program, "run", "--foreground", "--state-dir", env.INTENTIC_HOST_HOME],
      ]);

      await windows.cli(["run", "--stop"], env);
      expect(await status(env)).toMatchObject({ running: false });
      // Wine's conhost can't host a program, so the test starts what it would.
      const agent = windows.wine(command);
      await expect.poll(() => status(env)).toMatchObject({ running: true, links: [{ state: "online" }] });
      await windows.cli(["uninstall"], env);
      expect([(await agent).code, await runValue()]).toEqual([0, undefined]);
    });

    test("a CA in the Windows store is trusted, unless it is also listed as distrusted", async () => {
      const ca = privateCa();
      const sandbox = await secureSandbox(ca, "127.0.0.1");
      const { raw, fingerprint } = new X509Certificate(ca.pem);
      const property = (id, bytes) =>
        Buffer.from(Uint32Array.of(id, 1, bytes.length).buffer).toString("hex") + bytes.toString("hex");
      const thumbprint = fingerprint.replaceAll(":", "");
      const blob = property(3, Buffer.from(thumbprint, "hex")) + property(32, raw);
      const addTo = (store) =>
        windows.wine([
          "reg",
          "add",
          `HKLM\\SOFTWARE\\Policies\\Microsoft\\SystemCertificates\\${store}\\Certificates\\${thumbprint}`,
          "/v",
          "Blob",
          "/t",
          "REG_BINARY",
          "/d",
          blob,
          "/f",
        ]);
      await addTo("Root");
      await setup(sandbox.url, sandbox.pairing(), {}, "--no-autostart");
      await addTo("Disallowed");
      expect((await windows.cli(["setup", "--url", sandbox.url, "--pair", sandbox.pairing()])).output).toContain(
        "certificate is not trusted",
      );
    });
  },
);
