import { createHash } from "node:crypto";
import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { unpackProgram } from "../../adapters/files/search/unpack-program.js";
import { put, scratch } from "../support/machine.js";

const sha256 = createHash("sha256").update("program").digest("hex");

test("a program is unpacked once, privately, and again when it is damaged or gone", async () => {
  const source = put(join(scratch(), "rg.bin"), "program");
  const file = join(scratch(), "tools", "rg");
  const unpack = () => unpackProgram(source, sha256, file);
  await Promise.all([unpack(), unpack(), unpack()]);
  expect([readdirSync(dirname(file)), statSync(file).mode & 0o777]).toEqual([["rg"], 0o700]);
  writeFileSync(file, "prog");
  const { ino } = statSync(await unpack());
  expect([readFileSync(file, "utf8"), statSync(await unpack()).ino]).toEqual(["program", ino]);
  rmSync(file);
  expect(readFileSync(await unpack(), "utf8")).toBe("program");
});

test("a folder that can't be made is named", async () => {
  const source = put(join(scratch(), "rg.bin"), "program");
  await expect(unpackProgram(source, sha256, join(source, "rg"))).rejects.toThrow(
    `${join(source, "rg")} can't be unpacked`,
  );
});
