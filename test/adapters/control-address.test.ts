import { join } from "node:path";
import { expect, test } from "vitest";
import { controlAddress, newControlAddress } from "../../adapters/daemon/control-address.js";
import { put, scratch } from "../support/machine.js";

test("on Windows, only a whole pipe name is an address", async () => {
  const where = { platform: "win32", stateDir: scratch() };
  const pipe = await newControlAddress(where, "agent");
  expect(await controlAddress(where, "agent")).toBe(pipe);
  for (const content of ["", pipe.slice(0, -1), "\0".repeat(pipe.length), "8080"]) {
    put(join(where.stateDir, "agent.sock"), content);
    expect(await controlAddress(where, "agent"), JSON.stringify(content)).toBeUndefined();
  }
});
