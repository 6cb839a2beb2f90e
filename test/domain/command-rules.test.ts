import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { typedCommandRule } from "../../cli/flags/limits.js";
import { parseBash } from "../../domain/shell-syntax/parse.js";
import { plainCommands } from "../../domain/shell-syntax/plain-commands.js";
import { isCoveredBy } from "../../domain/shell-syntax/rules.js";
import { lacks, put, scratch, which } from "../support/machine.js";

const RULES = ["git status", "git log", "head", "export"];
const POWERSHELL = String.raw`C:\Program Files\PowerShell\7\pwsh.exe`;
const SHELLS = ["/bin/bash", "/bin/zsh", "/usr/bin/fish", "/bin/sh", POWERSHELL];
const coveredIn = async (command) => {
  const covered = await Promise.all(SHELLS.map((shell) => isCoveredBy(command, RULES, shell)));
  return SHELLS.filter((_, at) => covered[at]);
};

test.each([
  "git status",
  "  git   status --short ;\n",
  "git 'status' \"a b\" café.txt",
  "git log HEAD~1 --author='A B' | head -n 3 && git status || git status; head a\nhead b",
])("%j is covered in every shell", async (command) => expect(await coveredIn(command)).toEqual(SHELLS));

const UNCOVERED = [
  ["", ";", "git", "git statusx", "Git status", "/usr/bin/git status", "git -c a=b status", "'git status'"],
  ["git status; rm a", "git status\nrm a", "git status | sh", "git status && rm a", "git status\rrm a"],
  ["head > a", "head 2>&1", "head < a", "head <<A\nb\nA", "head <<< a", "head |& head", "> a head"],
  ["head $(id)", 'head "$(id)"', "head `id`", "head <(id)", "head $A", "head $((1))", "head $'a'"],
  ["head *", "head a?", "head [a]", "head {a,b}", "head ~", "head a=~", "head !a"],
  ["A=b git status", "A=b", "export A=b", "head &", "head & head", "! head", "time head", "coproc head"],
  ["(head)", "{ head; }", "if head; then head; fi", "head() { head; }", "[[ a ]]"],
  ["head 'a", "head &&", "head )", "head ;; head", "head # a", "he\\\nad", "head\u00a0a", "head a\0", "head \u202e"],
].flat();

test.each(UNCOVERED)("%j is covered in no shell", async (command) => expect(await coveredIn(command)).toEqual([]));

test.each(["head =ls", "head %self", "head 'a''b'", "head a\\ b", "git log HEAD^", "head 'a\\' '; id #'"])(
  "%j is covered in Bash alone",
  async (command) => expect(await coveredIn(command)).toEqual(["/bin/bash"]),
);

test.each(["head 'a&b'", "head 'a’; id; ‘b'", "head a,b", "head @a", "head --% a", "head -a.b", "'head' a", "head ''"])(
  "%j is covered except in PowerShell",
  async (command) => expect(await coveredIn(command)).toEqual(SHELLS.slice(0, -1)),
);

test("a command that would take long to parse is not parsed", async () => {
  expect(await parseBash(`head ${"a".repeat(16_000)} ${"$(a)".repeat(32)}`)).toBeDefined();
  expect(await parseBash(`head ${"a".repeat(17_000)}`)).toBeUndefined();
  expect(await parseBash(`head ${"$(a)".repeat(33)}`)).toBeUndefined();
});

test("a stored rule that is empty or not plain covers nothing", async () => {
  expect(await isCoveredBy("git status", ["", " ", "git *", "git; git", "#"], "bash")).toBe(false);
});

test.each([
  ["git status | head", /several commands/],
  ["git *", /"\*", which bash may not take literally/],
  ["CI=1 npm test", /an assignment/],
  ["npm test > log", /a redirection/],
  ["git 'status", /an open quote/],
  ["'git status'", /one program's name/],
])("--allow-command refuses %j", (rule, why) => expect(typedCommandRule(rule, "bash")).rejects.toThrow(why));

test("--allow-command keeps a rule without its stray spaces", async () => {
  expect(await typedCommandRule(" git status\r\n", "bash")).toBe("git status");
});

describe("what is read as plain is what the real shell runs", () => {
  const piece = fc.oneof(
    { weight: 3, arbitrary: fc.constantFrom("a", "é", "1", " ", " ", "-", "--", "'a b'", '"a b"', "; p ", " && p ") },
    {
      weight: 2,
      arbitrary: fc.constantFrom(..."'\"\\$`!#%&()*+,./:;<=>?@[]^{|}~\n\t’".split(""), "''", "\np ", "ls", "self"),
    },
    { weight: 1, arbitrary: fc.string({ maxLength: 3 }).chain((text) => fc.constantFrom(`'${text}'`, `"${text}"`)) },
  );
  const samples = fc.sample(fc.array(piece, { minLength: 1, maxLength: 7 }), { seed: 1, numRuns: 1200 });

  for (const [shell, flags, preamble] of [
    ["bash", [], "shopt -s extglob"],
    ["zsh", ["-f"], "setopt extendedglob rcquotes magicequalsubst"],
    ["dash", [], ""],
    ["fish", ["--no-config"], ""],
    ["pwsh", ["-NoProfile", "-File"], ""],
  ] as const) {
    test.skipIf(process.platform === "win32" || lacks(shell))(shell, { timeout: 60_000 }, async () => {
      const [home, folder] = [scratch(), scratch()];
      put(join(home, "p"), `#!/bin/sh\nprintf '%s\\0' p "$@" END >> "$HOME/ran"\n`, { mode: 0o755 });
      put(join(folder, "aa"), "");
      const [lines, expected]: string[][] = [[], []];
      for (const command of samples.map((pieces) => `p ${pieces.join("")}`)) {
        const read = await plainCommands(command, shell);
        if (!("commands" in read) || !(await isCoveredBy(command, ["p"], shell))) continue;
        lines.push(command);
        expected.push(read.commands.map((words) => `${words.join("\0")}\0END\0`).join(""));
      }
      const script = put(join(home, "script.ps1"), [preamble, ...lines].join("\n"));
      const run = spawnSync(which(shell), [...flags, script], {
        cwd: folder,
        env: { HOME: home, PATH: home, LANG: "C.UTF-8", POWERSHELL_TELEMETRY_OPTOUT: "1" },
        encoding: "utf8",
      });
      expect(lines.length).toBeGreaterThan(150);
      // Sorted, since a pipeline's commands run at once.
      const calls = (records: string) => records.split("END\0").toSorted();
      expect(calls(readFileSync(join(home, "ran"), "utf8")), run.stderr).toEqual(calls(expected.join("")));
      expect(readdirSync(folder)).toEqual(["aa"]);
    });
  }
});
