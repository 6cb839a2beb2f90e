import type { ConfinementPort } from "../../ports/confinement.js";
import { Unconfinable } from "../../ports/shell.js";

export const LIFT = "or lift the confinement with `intentic-host limit`";

export function unconfinable(problem: string): Unconfinable {
  return new Unconfinable(`Commands must be confined on this computer, so this one was not run. ${problem}`);
}

const NEEDS_LINUX =
  "Confinement needs bubblewrap, which exists only on Linux. " +
  `The owner can run the agent under WSL or a Linux VM, ${LIFT}.`;

/** For Windows and macOS, where a command that must be confined is refused. */
export const noConfinement: ConfinementPort = {
  enclose: () => Promise.reject(unconfinable(NEEDS_LINUX)),
  problem: async () => NEEDS_LINUX,
};
