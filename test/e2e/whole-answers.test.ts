import { linkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { connectedAgent } from "../support/agent.js";
import { put, scratch } from "../support/machine.js";
import { importFolder, readSyncStatus } from "../support/sandbox-readers.js";

const MIB = 1024 * 1024;

test("the importer gets each file as it is, or not at all, and nothing hidden", async () => {
  const { call, cli, home } = await connectedAgent({ scopes: { roots: "~" } });
  const files = {
    "long.md": "a line of notes\n".repeat(8000),
    "one-line.json": JSON.stringify({ text: "é😀".repeat(100_000) }),
    "largest.txt": '"\\\n\t'.repeat(MIB / 2),
    "base64.txt": "QUJD".repeat(50_000),
    "skills/crlf.md": "\ufeffone\r\ntwo\rthree\n\u001b[31mred\0 no final newline",
    "skills/empty": "",
    "keys.env": "OPENAI_API_KEY=sk-abcdefghijklmnopqrstuvwxyz0123456789\n",
    "about.pdf": "%PDF-1.4 is how such a file starts\n",
    "GIF.txt": "GIF89a",
    ...Object.fromEntries(Array.from({ length: 590 }, (_, at) => [`many/${"n".repeat(60)}${at}`, `${at}`])),
  };
  const others = {
    "too-large.txt": "x".repeat(2 * MIB + 1),
    "latin1.txt": Buffer.from("café", "latin1"),
    "picture.png": Buffer.from("\x89PNG\r\n\x1a\n", "latin1"),
    "private.secret": "hidden",
  };
  for (const [name, content] of Object.entries({ ...files, ...others })) put(join(home, ".hermes", name), content);
  expect((await cli("limit", "--hide", "*.secret")).code).toBe(0);
  const imported = await importFolder(call, join(home, ".hermes"));
  expect(Object.keys(imported).sort()).toEqual(Object.keys(files).sort());
  expect(Object.keys(files).filter((name) => imported[name] !== files[name])).toEqual([]);
  expect((await call("list_dir", { path: "~/.hermes" })).text).not.toContain("secret");
});

test("more than the socket may hold, asked for at once, waits for a sandbox that reads slowly", async () => {
  const { call, home, sandbox, audit } = await connectedAgent({ scopes: { roots: "~" } });
  const content = "0123456789abcde\n".repeat(MIB / 8);
  const at = (name) => join(home, ".openclaw", String(name));
  put(at(0), content);
  for (let name = 1; name < 80; name++) linkSync(at(0), at(name));
  put(join(home, "small"), "small");
  sandbox.socket.pause();
  const reads = Array.from(
    { length: 80 },
    async (_, name) => (await call("read_file", { path: at(name) })).text === content,
  );
  const small = call("read_file", { path: "~/small" });
  const done = () => audit().filter(({ tool }) => tool === "read_file");
  await expect.poll(() => done().some(({ detail }) => detail === "~/small")).toBe(true);
  expect(done().length).toBeLessThan(20);
  sandbox.socket.resume();
  expect([(await small).text, await Promise.all(reads), sandbox.hellos.length]).toEqual([
    "small",
    Array(80).fill(true),
    1,
  ]);
});

test("the sync report arrives as it was printed, and past the limit is an error", async () => {
  const bin = scratch();
  const printed = join(bin, "printed");
  put(join(bin, "intentic-sync"), `#!/bin/sh\necho warning >&2\ncat '${printed}'\n`, { mode: 0o755 });
  const { call, grant } = await connectedAgent({
    scopes: { shell: "on" },
    env: { PATH: `${bin}:${process.env.PATH}` },
  });
  const report = { pairings: Array.from({ length: 50_000 }, (_, at) => `é😀\u007f\u009b31m folder ${at}`) };
  put(printed, `starting\n${JSON.stringify(report).replace("[", "[\r")}`);
  expect(JSON.stringify(await readSyncStatus(call)) === JSON.stringify(report)).toBe(true);
  const other = await call("run_command", { command: "intentic-sync status --json | cat" });
  expect(other.text.length).toBeLessThanOrEqual(40_000);

  for (const tooMuch of ["x".repeat(16 * MIB + 1), '"'.repeat(9 * MIB)]) {
    put(printed, tooMuch);
    expect(await call("run_command", { command: "intentic-sync status --json" })).toMatchObject({
      isError: true,
      text: expect.stringContaining("It ran, but its answer is over 16 MiB"),
    });
  }
  put(printed, "{}");
  await grant({});
  expect(await readSyncStatus(call)).toBe("switched off");
});
