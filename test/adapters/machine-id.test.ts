import { join } from "node:path";
import { expect, test } from "vitest";
import { linuxMachineId, macMachineId, windowsMachineId } from "../../adapters/system/machine-id.js";
import { put, scratch } from "../support/machine.js";

const idWith = (text, stateDir = scratch()) => linuxMachineId({ stateDir }, [put(join(scratch(), "id"), text)]);
const UUID = "0A1B2C3D-1111-2222-3333-444455556666";

test("the id follows the system's, through a reinstall, and does not show it", async () => {
  const system = "0123456789abcdef0123456789abcdef";
  const id = await idWith(`${system}\n`);
  expect(id).toMatch(/^[\da-f]{32}$/);
  expect(await idWith(system)).toBe(id);
  expect([system, await idWith(system.replace("0", "1"))]).not.toContain(id);
});

test.each(["", "uninitialized\n"])("a system whose id is %j gets one for its state folder", async (text) => {
  const stateDir = scratch();
  const id = await idWith(text, stateDir);
  expect(await idWith(text, stateDir)).toBe(id);
  expect(await idWith(text)).not.toBe(id);
});

test.each([
  [windowsMachineId, `\r\nHKEY_LOCAL_MACHINE\\SOFTWARE\r\n    MachineGuid    REG_SZ    ${UUID.toLowerCase()}\r\n`],
  [macMachineId, `  "other" = <${"f".repeat(32)}>\n  "IOPlatformUUID" = "${UUID}"\n`],
])("%o finds the id in what the system prints, and makes none up", async (find, printed) => {
  const printing = (text) => ({ machine: { env: {} }, runner: { run: async () => ({ stdout: Buffer.from(text) }) } });
  expect(await find(printing(printed))).toBe(await idWith(UUID));
  await expect(find(printing(""))).rejects.toThrow("gave none");
});
