import { renameSync, symlinkSync, truncateSync, unlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { createRipgrep } from "../../adapters/files/search/ripgrep.js";
import { ManualClock } from "../../adapters/memory/clock.js";
import { realFiles } from "../support/files.js";
import { put, scratch } from "../support/machine.js";

const search = (host, pattern, more = {}) => host.ok("search_files", { path: ".", pattern, ...more });

it("finds accented text in each encoding that people save", async () => {
  const host = realFiles();
  host.put("8", "café €");
  host.put("8bom", "\ufeffcafé €\r\n");
  host.put("16le", Buffer.from("\ufeffcafé €\r\n", "utf16le"));
  host.put("16be", Buffer.from("\ufeffcafé €\r\n", "utf16le").swap16());
  host.put("1252", Buffer.from("caf\xe9 \x80\r\n", "latin1"));
  host.put("other", "集");
  for (const pattern of ["^caf", "é"])
    expect((await search(host, pattern)).split("\n")).toEqual([
      ...["1252", "16be", "16le", "8", "8bom"].map((name) => `${name}:1:café €`),
      expect.stringMatching(/"1252" .* not certain.* encoding/),
    ]);
});

it("copes with long lines, line breaks in names and files that turn binary", async () => {
  const host = realFiles();
  host.put("a\n1:b", "needle");
  host.put("long", `needle${"é".repeat(1e6)}`);
  for (const name of ["late1", "late2"]) host.put(name, `needle\n${"x\n".repeat(100_000)}\0`);
  expect((await search(host, "needle")).split("\n")).toEqual([
    '"a\\n1:b":1:needle',
    "late1:1:needle",
    "late2:1:needle",
    expect.stringMatching(/^long:1:needleé{1,400} \[line cut\]$/),
  ]);
});

it.each([0, 150, 250, 2000, 65_500, 3_000_000])("cuts around a match after %i characters", async (before) => {
  const host = realFiles();
  host.put("long", `${"é".repeat(before)}needle${"集".repeat(100_000)}\nneedle\n`);
  for (const path of [".", "long"])
    expect(await search(host, "needle", { path })).toMatch(
      before === 0
        ? /^long:1:needle集{99,} \[line cut\]\nlong:2:needle$/
        : /^long:1:…é{50,99}needle集{50,99} \[line cut\]\nlong:2:needle$/,
    );
});

it("searches a large file, and skips and names a line of 2 GB", async () => {
  const host = realFiles();
  host.put("large.log", `${`${"x".repeat(999)}\n`.repeat(34_000)}needle\n`);
  host.put("endless", `needle\n${"x".repeat(10_000)}`);
  truncateSync(host.at("endless"), 2e9);
  expect(await search(host, "needle")).toBe(
    'endless:1:needle\nlarge.log:34001:needle\nSkipped from a line of over 32 MiB on: "endless".',
  );
});

it("among many files, checks each one's kind only when that may change the answer", async () => {
  const host = realFiles();
  for (let index = 0; index < 510; index++) host.put(`many/${index}`, "");
  host.put("a", "needle é");
  host.put("b.bin", Buffer.alloc(9));
  expect(await search(host, "needle")).toContain("Any binary files");
  for (const [pattern, more] of [["absent"], ["é"], ["needle", { encoding: "utf-8" }]])
    expect(await search(host, pattern, more)).toContain("1 binary file: 1 .bin");
  host.put("large", `needle\n${"x".repeat(10_000)}`);
  truncateSync(host.at("large"), 1e8);
  expect(await search(host, "needle")).toContain("large:1:needle");
});

it("reads no config file, no credentials and no .gitignore above a repository", async () => {
  const home = scratch();
  const host = realFiles({ home, env: { RIPGREP_CONFIG_PATH: put(join(home, "rc"), "--replace=changed\n") } });
  host.put("../.ssh/id", "needle");
  host.put("a", "needle");
  host.grant({ roots: home });
  expect(await search(host, "needle")).toBe("work/a:1:needle");
  host.put("../.gitignore", "*");
  host.makeFolder(".git");
  expect(await search(host, "needle", { path: "work" })).toBe("work/a:1:needle");
});

it("takes look-around, and says that a match can't span lines", async () => {
  const host = realFiles();
  host.put("a", "ab\nac");
  expect(await search(host, "a(?!b)")).toBe("a:2:ac");
  expect(await host.error("search_files", { path: ".", pattern: "b\\na" })).toContain("can't span lines");
});

/** Runs `script` in the place of the first rg. Later ones find nothing. */
function withFakeRipgrep(script, ports = {}) {
  const started = [];
  const runner = {
    async start(spec) {
      const searches = started.length === 0 && spec.args.includes("--line-number");
      const child = await host.runner.start({ ...spec, file: process.execPath, args: ["-e", searches ? script : "0"] });
      if (searches) started.push(child);
      return child;
    },
  };
  const host = realFiles({ ports: { ...ports, search: async () => createRipgrep(runner) } });
  return { host, started };
}

it("ends the search at its deadline", async () => {
  const clock = new ManualClock();
  const { host, started } = withFakeRipgrep("setInterval(() => {}, 1000)", { clock });
  const answer = search(host, "x");
  await expect.poll(() => started.length).toBe(1);
  await clock.advance(30_000);
  expect(await answer).toContain("stopped after 30 s");
  expect(await started[0].exited).toMatchObject({ signal: "SIGKILL" });
});

it("reports a ripgrep that breaks down, instead of finding nothing", async () => {
  for (const script of ["process.exit(53)", "console.error('unknown flag near secret.env'); process.exit(2)"]) {
    expect(await withFakeRipgrep(script).host.error("search_files", { path: ".", pattern: "x" })).toMatch(
      /^The search failed: ripgrep ended with status \d+\. Ask/,
    );
  }
});

it("drops what was read through a folder that was a link for a moment", async () => {
  const { host, started } = withFakeRipgrep(
    `process.on("SIGUSR2", () => process.exit(0)); setInterval(() => {}, 1000); console.log("./d/a\\x001:secret\\n./d/b\\x001:mine"); console.error("ready")`,
  );
  host.put("d/a", "mine");
  host.put("d/b", "mine");
  const answer = search(host, "x");
  await expect.poll(() => started[0]?.process.stderr.bytesRead).toBeGreaterThan(0);
  renameSync(host.at("d"), host.at("aside"));
  symlinkSync(host.home, host.at("d"));
  unlinkSync(host.at("d"));
  renameSync(host.at("aside"), host.at("d"));
  started[0].process.kill("SIGUSR2");
  expect(await answer).toMatch(/^d\/b:1:mine\nSome files .* changed during the search/);
});
