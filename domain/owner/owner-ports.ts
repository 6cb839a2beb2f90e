import type { AutostartPort } from "../../ports/autostart.js";
import type { CachesPort, ConfinementPort } from "../../ports/confinement.js";
import type { DaemonPort } from "../../ports/daemon.js";
import type { Lazy } from "../../ports/lazy.js";
import type {
  AuditLog,
  DiagnosticsPort,
  LimitStore,
  LinkStore,
  NetworkPort,
  OtherAgentsPort,
} from "../../ports/owner.js";
import type { Ports } from "../../ports/ports.js";
import type { AgentStatus } from "../link/agent-status.js";

/** What the owner's commands act through, besides the agent's own ports. */
export interface OwnerPorts extends Ports {
  readonly config: LinkStore;
  readonly limitStore: LimitStore;
  readonly network: NetworkPort;
  readonly otherAgents: OtherAgentsPort;
  readonly daemon: DaemonPort<AgentStatus>;
  readonly autostart: Lazy<AutostartPort>;
  readonly confinement: Lazy<ConfinementPort>;
  readonly caches: Lazy<CachesPort>;
  readonly diagnostics: Lazy<DiagnosticsPort>;
  readonly openAuditLog: () => Promise<AuditLog>;
  /** Makes the state folder if it is missing, and closes it to other users. */
  readonly secureStateFolder: () => Promise<void>;
}
