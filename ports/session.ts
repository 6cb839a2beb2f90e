import type { LinkAccess } from "./access.js";
import type { Door } from "./audit.js";
import type { FleetReport, KnownFlows } from "./fleet-report.js";

export type Content =
  | { readonly type: "text"; readonly text: string }
  | { readonly type: "image"; readonly data: string; readonly mimeType: string };

export type ToolResult = { content: Content[]; isError?: true };

export interface ToolListing {
  readonly name: string;
  readonly title: string;
  readonly description: string;
  readonly inputSchema: Readonly<Record<string, unknown>>;
  readonly annotations: { readonly readOnlyHint: boolean; readonly destructiveHint: boolean };
}

export type FlowFrame = { kind: "line"; text: string } | { kind: "result" | "error"; message: string };

export interface Identity {
  hostname: string;
  /** Stable for the computer, and not the system's own id. */
  machineId?: string;
}

export interface DeviceReport extends Identity {
  /** As Node spells it. */
  os: string;
  capturedAt: number;
}

export interface Description extends Partial<Identity> {
  os: string;
  arch: string;
  shell: string;
  home: string;
  roots: string[];
}

/** As much of an `AbortSignal` as a call listens to. A real one is costly to make for every small call. */
export interface CancelSignal {
  readonly aborted: boolean;
  addEventListener(type: "abort", listener: () => void): void;
  removeEventListener(type: "abort", listener: () => void): void;
}

export interface CallOptions {
  readonly door: Door;
  /** Fires when the caller cancels. A lost socket is no cancel. */
  readonly signal?: CancelSignal;
  /** Receives the lines of a call that has some to show while it runs. */
  readonly watch?: (lines: AsyncIterable<string>) => void;
  /** Resolves once the answers given so far have left this computer. */
  readonly sent?: () => Promise<void>;
}

/** One connection's view of the host: everything that a door may ask of the domain. */
export interface Session {
  describe(): Promise<Description>;
  setScopes(scopes: unknown): void;
  listTools(): Promise<readonly ToolListing[]>;
  /** Never rejects: a refusal or a failure is a result. */
  callTool(name: unknown, args: unknown, options: CallOptions): Promise<ToolResult>;
  runFlow(input: unknown, signal?: AbortSignal): AsyncGenerator<FlowFrame, void, void>;
  report?(): Promise<DeviceReport | { refused: string }>;
  reportFleet?(known: KnownFlows): Promise<FleetReport>;
  /** The one frame that answers a request to upgrade or restart the agent. */
  runAgentFlow?(input: unknown): FlowFrame;
  /** What holds for this link, now and after each change, until the signal fires. */
  watchAccess?(signal: AbortSignal): AsyncGenerator<LinkAccess, void, void>;
  /** Records a message that was too broken to become a call. */
  reportMalformed(door: Door, problem: string): void;
}
