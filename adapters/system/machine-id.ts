import { createHmac, randomUUID } from "node:crypto";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Machine } from "../../ports/machine.js";
import type { ProcessRunner } from "../process/runner.js";
import { reg } from "./windows-registry.js";

interface Deps {
  readonly machine: Machine;
  readonly runner: ProcessRunner;
}

const DEADLINE_MS = 15_000;
const ID = /\b[\da-f]{8}(-?[\da-f]{4}){3}-?[\da-f]{12}\b/i;

/** The system's own id is confidential, so only a keyed hash of it leaves this computer. */
function derivedFrom(text: string): string {
  const id = ID.exec(text)?.[0];
  if (id === undefined) throw new Error("the system gave none");
  return createHmac("sha256", id.toLowerCase()).update("intentic-host machineId").digest("hex").slice(0, 32);
}

/** A container often has no id, and gets a random one that lasts as long as the state folder. */
export async function linuxMachineId(
  { stateDir }: Pick<Machine, "stateDir">,
  systemFiles: readonly string[] = ["/etc/machine-id", "/var/lib/dbus/machine-id"],
): Promise<string> {
  const own = join(stateDir, "machine-id");
  for (const file of [...systemFiles, own]) {
    const text = await readFile(file, "utf8").catch(() => "");
    if (ID.test(text)) return derivedFrom(text);
  }
  const made = randomUUID();
  await writeFile(own, `${made}\n`, { mode: 0o600 });
  return derivedFrom(made);
}

export async function windowsMachineId(deps: Deps): Promise<string> {
  const key = "HKLM\\SOFTWARE\\Microsoft\\Cryptography";
  return derivedFrom((await reg(deps, "query", key, "/v", "MachineGuid", "/reg:64")).stdout.toString());
}

export async function macMachineId({ runner }: Deps): Promise<string> {
  const args = ["-rd1", "-c", "IOPlatformExpertDevice"];
  const { stdout } = await runner.run({ file: "/usr/sbin/ioreg", args, timeoutMs: DEADLINE_MS });
  return derivedFrom(/"IOPlatformUUID" = .*/.exec(stdout.toString())?.[0] ?? "");
}
