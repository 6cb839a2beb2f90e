import type { LinkStatus } from "./link-keeper.js";

/** What `status --json` prints. */
export interface AgentStatus {
  readonly running: boolean;
  readonly version?: string;
  readonly pid?: number;
  readonly links: readonly LinkStatus[];
  /** Faults that the owner should know of, such as an audit log that can't be written. */
  readonly warnings: readonly string[];
}
