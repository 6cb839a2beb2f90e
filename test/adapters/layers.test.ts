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
  ["domain/grant/a.ts", 'import "../../cli/container.js";'],
  ["adapters/state/a.ts", 'import "../../domain/host.js";'],
  ["adapters/state/b.ts", 'import "node:child_process";'],
  ["adapters/state/c.ts", 'import "../../ports/mint.js";'],
  ["adapters/socket/a.ts", 'import "../../domain/grant/gate.js";'],
  ["adapters/hub/server/a.ts", 'import "../../state/config-file.js";'],
  ["cli/a.ts", 'import "tsyringe";'],
];

const ALLOWED = [
  ["domain/grant/ok.ts", 'import "../../ports/mint.js";'],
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
