import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { createHarness } from "../../adapters/memory/harness.js";
import { thisMachine } from "../../adapters/system/machine.js";
import { assemble } from "../../cli/container.js";
import { lazy } from "../../ports/lazy.js";
import { scratch } from "./machine.js";

/**
 * The harness on this machine's real adapters, in a throw-away home whose `work` folder is allowed.
 * The audit log and the limits stay in memory. Pass `home` to start a second host on the same state.
 * `confinement` makes that port from the other services.
 */
export function realHost({ scopes = {}, env = {}, home = scratch(), ports = {}, confinement } = {}) {
  const folder = join(home, "work");
  const stateDir = join(home, ".intentic", "host");
  for (const path of [folder, stateDir]) mkdirSync(path, { recursive: true, mode: 0o700 });
  const machine = { ...thisMachine({ ...process.env, HOME: home, SHELL: "/bin/bash", ...env }), home, stateDir };
  const assembly = assemble(machine, confinement && { confinement: lazy(async () => confinement(assembly)) });
  const {
    ports: { audit: _audit, limits: _limits, ...real },
    runner,
  } = assembly;
  const harness = createHarness({ scopes: { roots: folder, ...scopes }, ports: { ...real, ...ports } });
  onTestFinished(async () => {
    await harness.close();
    await runner.endAll();
  });
  return { ...harness, home, folder, stateDir, runner };
}
