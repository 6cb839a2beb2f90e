import type { Approvals, OwnerAnswer } from "./asking.js";
import type { Problem } from "./desktop.js";
import type { HeldLimit } from "./limits.js";
import type { RunningEntry } from "./running.js";

/** Limits to take up, and the ids of those that are saved by now. */
export interface LimitNews {
  readonly hold?: readonly HeldLimit[];
  readonly saved?: readonly string[];
}

export interface HostReport {
  /** Starts each of its call ids. */
  readonly callPrefix: string;
  /** All the work that the limits rule out has stopped. */
  readonly settled: boolean;
  readonly auditFault?: string;
  readonly programChange?: string;
  /** An older version holds none. */
  readonly held?: readonly HeldLimit[];
  /** What it runs, if that was asked for. An older version does not tell. */
  readonly entries?: readonly RunningEntry[];
  readonly pid?: number;
  /** It has a question open for the owner. */
  readonly isAsking?: boolean;
  /** If that was asked for. */
  readonly approvals?: Approvals;
  /** The answer that it was sent found its request. */
  readonly wasAnswered?: boolean;
}

/** The agent, or an `intentic-host mcp` process. One that is suspended, with its client, has no report. */
export interface HostProcess {
  readonly name: string;
  readonly isAgent: boolean;
  readonly report?: HostReport;
}

export interface RunningEverywhere {
  readonly entries: readonly RunningEntry[];
  /** The processes that did not say what they run. */
  readonly unlisted: readonly HostProcess[];
}

export interface Started<Status> {
  readonly status: Status;
  /** False when it was already running. */
  readonly started: boolean;
  /** What else was done, for the owner. */
  readonly notes: readonly string[];
}

/** What macOS withholds. It decides by who started a process, so the agent's lot may differ from its owner's. */
export interface Access {
  /** Only a running agent tells. */
  readonly capture?: readonly Problem[];
  readonly folders: readonly Problem[];
}

/** The background agent, as another process reaches it. A status is undefined when none is running. */
export interface DaemonPort<Status> {
  status(): Promise<Status | undefined>;
  /** The agent's own, or else that of an agent started from this process. */
  access?(folders: readonly string[]): Promise<Access>;
  /** Has it read the config again. The link named by `redial` reconnects even if it has not changed. */
  reload(redial?: string): Promise<Status | undefined>;
  /** Leaves this program's agent running, and no other, with the config as it is now. */
  start(redial?: string): Promise<Started<Status>>;
  /** Whether one was running. */
  stop(): Promise<boolean>;
  /** Whether this process is one of the agent's commands or jobs, which end when it stops. */
  isOwnCommand(): Promise<boolean>;
  /** Whether a command or job of any running process started this one. */
  isStartedByHost(): Promise<boolean>;
  /** Reports with what waits for the owner. The request named by `whole` is not cut short. */
  approvals(whole?: string): Promise<HostProcess[]>;
  /** False if no process has that request open. */
  answer(answer: OwnerAnswer): Promise<boolean>;
  reports(): Promise<HostProcess[]>;
  running(): Promise<RunningEverywhere>;
  /** Ends one running thing, whichever process holds it. Resolves to whether it has gone. */
  end(id: string, why: string): Promise<boolean>;
  /** Has every process record what its running commands have changed so far, but for these paths. */
  checkpoint(except: readonly string[]): Promise<void>;
  /** Resolves once every process has ended the work that the limits rule out, or has given up waiting. */
  applyLimits(news: LimitNews): Promise<HostProcess[]>;
}
