import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { IcPort } from "../../ports/ic.js";
import type { Machine } from "../../ports/machine.js";
import type { ProcessRunner } from "../process/runner.js";
import { systemProgram } from "../process/windows-programs.js";
import { FLOW_FILES, flowsFolder, MAX_OUTPUT_BYTES, PULSE_MS } from "./flow-files.js";
import type { KeeperOrders } from "./keeper.js";
import keeperScript from "./keeper.ts?script";
import { findIc, fleetEnvironment } from "./places.js";

interface Deps {
  readonly machine: Machine;
  readonly runner: ProcessRunner;
}

export function createIc({ machine, runner }: Deps): IcPort {
  const taskkill = machine.platform === "win32" ? systemProgram(machine, "taskkill.exe") : undefined;
  return {
    async start(_permit, flow, args, deadlineMs) {
      const orders: KeeperOrders = {
        file: findIc(machine),
        args,
        cwd: machine.home,
        files: FLOW_FILES,
        deadlineMs,
        pulseMs: PULSE_MS,
        maxOutputBytes: MAX_OUTPUT_BYTES,
        taskkill,
      };
      const folder = join(flowsFolder(machine.stateDir), flow.id);
      const script = join(folder, FLOW_FILES.keeper);
      await writeFile(script, keeperScript, { mode: 0o600 });
      // BUN_BE_BUN makes the single binary run a script, as Node does.
      const env = { ...fleetEnvironment(machine), INTENTIC_NO_PROMPT: "1", BUN_BE_BUN: "1" };
      const keeper = await runner.start({
        file: process.execPath,
        args: [script, JSON.stringify(orders)],
        cwd: folder,
        env,
        stdio: "ignore",
        independent: true,
      });
      // The keeper writes this too. Either may die first, and the flow must not look abandoned or attended by mistake.
      await writeFile(join(folder, FLOW_FILES.keeperPid), String(keeper.pid), { flag: "wx", mode: 0o600 }).catch(
        () => undefined,
      );
    },
  };
}
