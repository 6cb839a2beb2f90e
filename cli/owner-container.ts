import { createDaemon } from "../adapters/daemon/daemon.js";
import { createNetwork } from "../adapters/daemon/network.js";
import { createOtherAgents } from "../adapters/daemon/other-agents.js";
import { createLimitStore } from "../adapters/state/limit-store.js";
import { thisMachine } from "../adapters/system/machine.js";
import type { OwnerPorts } from "../domain/owner/owner-ports.js";
import { assemble, type Assembly } from "./container.js";
import { inject, recipesFor, type Registry } from "./injector.js";

export type OwnerAssembly = Assembly & OwnerPorts;

const { using, onFirstUse } = recipesFor<OwnerAssembly>();

/** What only the owner's commands need. It is a registry of its own, so that the resident agent never loads it. */
const REGISTRY: Registry<OwnerAssembly, Exclude<keyof OwnerPorts, keyof Assembly>> = {
  autostart: {
    default: onFirstUse(["machine", "runner"], async (deps) =>
      (await import("../adapters/autostart/linux.js")).linuxAutostart(deps),
    ),
    win32: onFirstUse(["machine", "runner"], async (deps) =>
      (await import("../adapters/autostart/run-key.js")).windowsAutostart(deps),
    ),
    darwin: onFirstUse(["machine"], async (deps) =>
      (await import("../adapters/autostart/launchd.js")).macAutostart(deps),
    ),
  },
  daemon: { default: using(["machine", "runner", "log", "autostart", "secureStateFolder"], createDaemon) },
  network: { default: using(["machine", "log", "systemCertificates"], createNetwork) },
  otherAgents: { default: using(["machine", "runner", "log"], createOtherAgents) },
  limitStore: { default: using(["machine"], ({ machine }) => createLimitStore(machine.stateDir)) },
  openAuditLog: {
    default: using(
      ["machine"],
      ({ machine }) =>
        async () =>
          (await import("../adapters/state/audit-reader.js")).AuditReader.open(machine.stateDir),
    ),
  },
  caches: {
    default: onFirstUse(["machine", "runner"], async (deps) =>
      (await import("../adapters/confinement/caches.js")).createCaches(deps),
    ),
  },
  diagnostics: {
    default: onFirstUse(["machine", "runner", "clock", "log", "systemCertificates"], async (deps) =>
      (await import("../adapters/diagnostics/diagnostics.js")).createDiagnostics(deps),
    ),
  },
};

export function assembleOwner(assembly: Assembly = assemble(thisMachine())): OwnerAssembly {
  return inject<OwnerAssembly, keyof typeof REGISTRY>(REGISTRY, assembly.machine.platform, assembly);
}
