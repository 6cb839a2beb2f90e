/** A change to a sandbox, as the link that asked for it may see it. */
export interface ReportedFlow {
  id: string;
  op: string;
  slug: string;
  /** Whether a tool call asked for it, and not a flow stream. */
  byTool: boolean;
  /** Ages, since the two ends' clocks may differ. */
  startedMsAgo: number;
  end?: { state: "ok" | "failed" | "unknown"; message: string; msAgo: number };
  /** How many lines there are so far. `lines` are the last of them. */
  count: number;
  lines: string[];
}

export interface ReportedSandbox {
  slug: string;
  running: boolean;
  image: string;
  tunnelRunning?: boolean;
  interrupted?: string;
  fallback?: "beside" | "only";
  /** The op of the change that is running on it, whoever asked. */
  busy?: string;
}

/** What the asker has already, by flow id: so many lines, or the whole of a finished flow, which is then left out. */
export type KnownFlows = Readonly<Record<string, number | "all">>;

/** There are no `flows` when the report is refused, and no `sandboxes` when Docker fails. */
export interface FleetReport {
  sandboxes?: ReportedSandbox[];
  flows?: ReportedFlow[];
  problem?: string;
}
