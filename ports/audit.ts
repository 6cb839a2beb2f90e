export type Outcome = "ok" | "refused" | "failed" | "malformed" | "ended";

export type Door = "mcp" | "flow" | "stdio" | "cli" | "link";

/** One line of `audit.jsonl`. */
export interface AuditEntry {
  readonly at: string;
  readonly tool: string;
  readonly sandbox?: string;
  readonly door?: Door;
  /** Joins a call's `start` line to its outcome. */
  readonly call?: string;
  readonly phase?: "start";
  readonly args?: Readonly<Record<string, unknown>>;
  /** Where the call's paths really led. Never masked. */
  readonly paths?: readonly string[];
  /** How many more paths it reached than an outcome lists. */
  readonly morePaths?: number;
  readonly ok?: boolean;
  readonly outcome?: Outcome;
  readonly detail?: string;
  readonly exitCode?: number;
  readonly durationMs?: number;
}

export interface AuditPort {
  /** The entry is with the operating system when this returns. It never throws. */
  record(entry: AuditEntry): void;
  /** For the line before a change. False if it was not written: the change is then refused, so nothing is lost. */
  tryRecord?(entry: AuditEntry): boolean;
  /** Why entries were lost, if any were. */
  fault(): string | undefined;
}

/** Writes a line to `host.log`. */
export type Log = (message: string) => void;
