import type { Door } from "./audit.js";
import type { DockerVerb } from "./docker.js";
import type { Permit } from "./permit.js";

export type IcOp = "prepare" | "update" | "rebuild" | "rollback" | "remove";

export interface Change {
  readonly op: DockerVerb | IcOp;
  readonly slug: string;
  readonly hash?: string;
}

/** A change, and the call that asked for it. */
export interface FlowTicket extends Change {
  readonly startedAt: number;
  readonly caller: {
    readonly tool: string;
    readonly sandbox: string;
    readonly door: Door;
    readonly call: string;
    readonly args: Readonly<Record<string, unknown>>;
  };
}

export type FlowEnding =
  | { readonly kind: "done" }
  /** `ic` exited with this code, or 128 plus the number of the signal that ended it. */
  | { readonly kind: "exit"; readonly code: number }
  | { readonly kind: "deadline" }
  /** What ran it is gone, and left no word. */
  | { readonly kind: "lost" }
  | { readonly kind: "failed" | "ended"; readonly reason: string };

export interface FlowEnd {
  readonly ending: FlowEnding;
  readonly at: number;
}

export interface StoredFlow {
  readonly id: string;
  readonly ticket: FlowTicket;
  /** Where the owner finds its output. */
  readonly outputFile: string;
  isRunning(): Promise<boolean>;
  /**
   * Delivers the output from its first byte, which is only lent.
   * Resolves at the end, or with nothing once the signal fires.
   */
  follow(onOutput: (bytes: Uint8Array) => void, signal: AbortSignal): Promise<FlowEnd | undefined>;
  /**
   * After the end: true for exactly one caller in any process, who must then audit the outcome.
   * The flow's opener goes first while it is there. It never answers within the current turn.
   */
  claimOutcome(signal: AbortSignal): Promise<boolean>;
}

/** A flow as the process that opened it holds it. */
export interface OpenedFlow extends StoredFlow {
  print(line: string): void;
  finish(ending: FlowEnding): Promise<void>;
  /** Leaves the outcome to whoever else follows the flow. */
  leave(): void;
}

/** The changes to this computer's sandboxes, shared by every process on the state folder. */
export interface FlowBook {
  /** Opens a flow, unless one is running on the ticket's slug. */
  open(
    permit: Permit<"sandboxes" | "sandboxRemove">,
    ticket: FlowTicket,
  ): Promise<{ readonly opened: OpenedFlow } | { readonly busyWith: StoredFlow }>;
  /** The flows whose outcome nobody has claimed. */
  unclaimed(): Promise<StoredFlow[]>;
  /** The flows begun since that time, finished or not, newest first. */
  since?(time: number): Promise<StoredFlow[]>;
}
