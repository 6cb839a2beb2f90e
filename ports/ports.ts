import type { AuditPort, Log } from "./audit.js";
import type { BrowserPorts } from "./browser.js";
import type { CheckpointPort } from "./checkpoints.js";
import type { Clock } from "./clock.js";
import type { CopyPort } from "./copying.js";
import type { DocumentsPort } from "./documents.js";
import type { FilePorts } from "./fs.js";
import type { FleetPorts } from "./ic.js";
import type { Lazy } from "./lazy.js";
import type { LimitsPort } from "./limits.js";
import type { Machine } from "./machine.js";
import type { PathPort, PinStore } from "./paths.js";
import type { PromptPort } from "./prompt.js";
import type { ScreenPorts } from "./screen.js";
import type { ShellPorts } from "./shell.js";

/** The ports that tools act through. */
export interface ToolPorts extends FilePorts, ShellPorts, FleetPorts, ScreenPorts, BrowserPorts {
  readonly machine: Machine;
  readonly clock: Clock;
  readonly audit: AuditPort;
  readonly log: Log;
  /** Without it, `intentic-host cp` is refused. */
  readonly copying?: Lazy<CopyPort>;
  /** Without it, PDF, docx and xlsx files are binary files like any other. */
  readonly documents?: Lazy<DocumentsPort>;
}

export interface Ports extends ToolPorts {
  readonly paths: PathPort;
  readonly limits: LimitsPort;
  /** Without it, sandboxes are told no `machineId`. */
  readonly machineId?: Lazy<string>;
  /** Without it, pins last as long as the process. */
  readonly pins?: PinStore;
  /** Without it, what commands change is not recorded. */
  readonly checkpoints?: Lazy<CheckpointPort>;
  /** Without it, the owner is asked only through `approvals`. */
  readonly prompt?: Lazy<PromptPort>;
}
