import { homedir } from "node:os";
import { join, resolve } from "node:path";
import type { Switch } from "../../ports/switches.js";
import { typedSwitches } from "../flags/values.js";

export const DEFAULT_PORT = 8765;

export function stateFolder(typed: string | undefined): string {
  if (typed === undefined) return join(homedir(), ".intentic", "hub");
  if (typed.trim() === "") throw new Error("--state needs a folder.");
  return resolve(typed.trim().replace(/^~(?=$|[\\/])/, () => homedir()));
}

export function parseHost(typed: string): string {
  // An empty host would mean every interface to Node.
  if (typed.trim() === "") throw new Error("--host needs an address, such as 127.0.0.1.");
  return typed.trim().replace(/^\[(.*)\]$/, "$1");
}

export function parsePort(typed: string): number {
  if (!/^\d{1,5}$/.test(typed.trim()) || Number(typed) > 65_535)
    throw new Error(`--port must be a number from 0 to 65535, not ${JSON.stringify(typed)}.`);
  return Number(typed);
}

export function parseSwitches(
  allowed: readonly string[],
  denied: readonly string[],
): Partial<Record<Switch, "on" | "off">> {
  const on = typedSwitches(allowed);
  const off = typedSwitches(denied);
  const both = on.find((key) => off.includes(key));
  if (both) throw new Error(`"${both}" is given to both --allow and --deny.`);
  return Object.fromEntries([...on.map((key) => [key, "on"] as const), ...off.map((key) => [key, "off"] as const)]);
}
