import { spawnSync } from "node:child_process";
import { copyFileSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { put, scratch } from "../support/machine.js";
import { RELEASE } from "../support/release.js";
import { hubAndAgent, narrowings, readCommands, readExports, readJsonKeys, readRoutes } from "../support/surface.js";

// A program written against the release must keep working. Adding is fine.

const PACKAGE = resolve(".");
const readJson = (...path) => JSON.parse(readFileSync(join(...path), "utf8"));
const released = readJson(RELEASE, "surface.json");
const lost = (section, today) => released[section].filter((fact) => !today.includes(fact));

test("every exported value is still there", async () => {
  expect(lost("exports", await readExports(PACKAGE, readJson(PACKAGE, "package.json").exports))).toEqual([]);
});

test("a program with its own ports, typed from the release, compiles and runs", () => {
  const cwd = scratch();
  mkdirSync(join(cwd, "node_modules/@intentic"), { recursive: true });
  symlinkSync(PACKAGE, join(cwd, "node_modules/@intentic/host"), "junction");
  symlinkSync(resolve("node_modules/@types"), join(cwd, "node_modules/@types"), "junction");
  copyFileSync(join(RELEASE, "program.ts"), join(cwd, "program.mts"));
  const compilerOptions = { strict: true, target: "ES2023", lib: ["ES2023"], module: "NodeNext", types: ["node"] };
  put(join(cwd, "tsconfig.json"), JSON.stringify({ compilerOptions, files: ["program.mts"] }));
  const node = (script) => {
    const { status, stdout, stderr } = spawnSync(process.execPath, [script], {
      cwd,
      encoding: "utf8",
      timeout: 80_000,
    });
    return [status, `${stdout}${stderr}`];
  };
  expect(node(resolve("node_modules/typescript/bin/tsc"))).toEqual([0, ""]);
  expect(node("program.mjs")).toEqual([0, "The program ran to its end.\n"]);
});

test("every command and flag is still there", async () => {
  expect(lost("commands", await readCommands())).toEqual([]);
});

test("the tools take what they took, and --json and the hub's routes answer as they did", async () => {
  const running = await hubAndAgent();
  const { tools } = await running.mcp("tools/list");
  const narrowed = Object.entries(released.tools).flatMap(([name, schema]) =>
    narrowings(schema, tools.find((tool) => tool.name === name)?.inputSchema, name),
  );
  expect.soft(narrowed).toEqual([]);
  expect.soft(lost("json", await readJsonKeys(running))).toEqual([]);
  expect.soft(lost("routes", await readRoutes(running))).toEqual([]);
});

const count = { type: "integer", maximum: 5 };
const taking = (properties, required = []) => ({ type: "object", properties, required });

test.each([
  ["a removed tool", undefined, ["tool is gone"]],
  ["a renamed argument", taking({ number: count }), ["tool.count is gone"]],
  ["a newly required argument", taking({ count }, ["count"]), ["tool has a narrower required"]],
  ["a lower limit", taking({ count: { ...count, maximum: 4 } }), ["tool.count has a narrower maximum"]],
  ["a new limit", taking({ count: { ...count, minimum: 1 } }), ["tool.count has a narrower minimum"]],
  ["another type", taking({ count: { type: "string" } }), ["tool.count has a narrower type"]],
  ["additions", taking({ count: { anyOf: [{ type: "number" }, { type: "null" }] }, more: count }), []],
])("the comparison of tools judges %s", (_name, today, expected) => {
  expect(narrowings(taking({ count }), today, "tool")).toEqual(expected);
});
