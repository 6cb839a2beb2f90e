import { existsSync } from "node:fs";
import { join } from "node:path";
import { createLogFile } from "../adapters/state/log-file.js";
import { thisMachine } from "../adapters/system/machine.js";
import { assemble } from "./container.js";
import { say } from "./print/output.js";
import { AlreadyRunning, startAgent } from "../adapters/daemon/agent.js";
import { STOCK_PID_FILE } from "../adapters/daemon/pid-files.js";
import { whenInterrupted } from "../adapters/daemon/signals.js";
import { requireLinks } from "../domain/owner/known-link.js";

export async function runInForeground(): Promise<number> {
  const machine = thisMachine();
  // Away from a terminal, stderr is usually host.log itself.
  const assembly = assemble(machine, {
    log: createLogFile(machine.stateDir, process.stderr.isTTY ? (line) => process.stderr.write(line) : undefined),
  });
  requireLinks(assembly.config);
  const interrupted = whenInterrupted(assembly.log);
  try {
    if (existsSync(join(machine.stateDir, STOCK_PID_FILE)))
      await (await import("../adapters/daemon/stop-by-pid.js")).stopStockAgent(assembly);
    const agent = await startAgent(assembly, { ownsProcess: true });
    const code = await Promise.race([interrupted, agent.stopped.then(() => 0)]);
    await agent.stop();
    return code;
  } catch (error) {
    if (!(error instanceof AlreadyRunning)) throw error;
    say(error.message);
    return 0;
  }
}
