import { spawnSync } from "node:child_process";
import { copyFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { put, scratch } from "../support/machine.js";

const FORBIDDEN = [
  ["ports/a.ts", 'import "../domain/text.js";'],
  ["ports/b.ts", 'import "zod";'],
  ["domain/tools/a.ts", 'import "node:fs";'],
  ["domain/tools/b.ts", 'import "../../adapters/files/paths/paths.js";'],
  ["domain/tools/c.ts", 'import "../../ports/mint.js";'],
  ["domain/tools/d.ts", "export const id = process.pid;"],
  ["domain/tools/e.ts", "export const now = Date.now();"],
  ["domain/tools/f.ts", 'import "../owner/owner-permit.js";'],
  ["domain/files/a.ts", 'import { Gate } from "../grant/gate.js";'],
  ["domain/grant/b.ts", 'import "../../ports/mint.js";'],
  ["domain/grant/a.ts", 'import "../../cli/container.js";'],
  ["adapters/state/a.ts", 'import "../../domain/host.js";'],
  ["adapters/state/b.ts", 'import "node:child_process";'],
  ["adapters/state/c.ts", 'import "../../ports/mint.js";'],
  ["adapters/socket/a.ts", 'import "../../domain/grant/gate.js";'],
  ["adapters/hub/server/a.ts", 'import "../../state/config-file.js";'],
  ["cli/a.ts", 'import "tsyringe";'],
];

const ALLOWED = [
  ["domain/grant/gate.ts", 'import "../../ports/mint.js";'],
  ["domain/tools/ok.ts", 'import "zod";'],
  ["adapters/socket/ok.ts", 'import "../../domain/host.js";'],
  ["adapters/hub/server/ok.ts", 'import "../../protocol/contract.js";'],
];

test("the linter rejects each import that crosses a layer, and no other", () => {
  const project = scratch();
  copyFileSync(".oxlintrc.json", join(project, ".oxlintrc.json"));
  for (const [file, source] of [...FORBIDDEN, ...ALLOWED]) put(join(project, file), source);
  const { stdout } = spawnSync(process.execPath, [resolve("node_modules/oxlint/bin/oxlint"), "--format", "unix"], {
    cwd: project,
    encoding: "utf8",
  });
  const rejected = stdout
    .split("\n")
    .filter((line) => line.includes("no-restricted"))
    .map((line) => line.split(":")[0].replaceAll("\\", "/"));
  expect(new Set(rejected)).toEqual(new Set(FORBIDDEN.map(([file]) => file)));
});

function checkFolders(files) {
  const project = scratch();
  const sound = {
    "adapters/a/one.ts": 'import "../b/two.js";',
    "adapters/a/DEPS.list": "b",
    "domain/host.ts": 'import "./a/one.js";',
  };
  for (const [file, source] of Object.entries({ ...sound, ...files })) put(join(project, file), source);
  const { status, stderr } = spawnSync(process.execPath, [resolve("scripts/check-folders.mjs")], {
    cwd: project,
    encoding: "utf8",
  });
  return { status, stderr };
}

test("folders that import what they declare, in one direction, pass", () => {
  expect(checkFolders({})).toEqual({ status: 0, stderr: "" });
});

test.each([
  [
    "an undeclared import",
    { "domain/tools/a.ts": 'import "../owner/changes.js";' },
    "domain/tools/DEPS.list does not allow",
  ],
  [
    "a circle through a type import",
    { "adapters/b/two.ts": 'import type { A } from "../a/one.js";', "adapters/b/DEPS.list": "a" },
    "adapters/a -> adapters/b -> adapters/a",
  ],
  [
    "a circle inside a subject, through a dynamic import",
    { "domain/a/x/one.ts": 'await import("../y/two.js");', "domain/a/y/two.ts": 'export * from "../x/one.js";' },
    "domain/a/x -> domain/a/y -> domain/a/x",
  ],
  [
    "a circle among subjects that no two subfolders show",
    { "adapters/b/x/two.ts": 'import "../../a/y/one.js";', "adapters/b/DEPS.list": "a" },
    "adapters/a -> adapters/b -> adapters/a",
  ],
])("the folder check fails on %s", (_name, files, message) => {
  expect(checkFolders(files)).toEqual({ status: 1, stderr: expect.stringContaining(message) });
});
