import { Host } from "../../domain/host.js";
import type { Approvals, OwnerAnswer } from "../../ports/asking.js";
import type { AuditEntry } from "../../ports/audit.js";
import type { OwnerLimits } from "../../ports/limits.js";
import type { Machine, Platform } from "../../ports/machine.js";
import type { Ports } from "../../ports/released.js";
import type { Session, ToolResult } from "../../ports/session.js";
import type { Scopes } from "../../ports/switches.js";
import { memoryBrowserPorts } from "./browser.js";
import { ManualClock } from "./clock.js";
import { memoryFilePorts } from "./files.js";
import { memoryFleetPorts } from "./fleet.js";
import { memoryScreenPorts } from "./screen.js";
import { memoryShellPorts } from "./shell.js";
import type { MemoryDeps } from "./deps.js";

export interface HarnessOptions {
  readonly platform?: Platform;
  /** Pushed to the first link at once. Nothing is on by default. */
  readonly scopes?: Scopes;
  /** Adapters to use in place of the in-memory ones. */
  readonly ports?: Partial<Ports>;
}

export interface HarnessResult extends ToolResult {
  /** The text parts, joined by line breaks. */
  readonly text: string;
}

export interface HarnessLink {
  readonly session: Session;
  grant(scopes: Scopes): void;
  call(tool: string, args?: unknown, signal?: AbortSignal): Promise<HarnessResult>;
}

const memoryPorts = (deps: MemoryDeps) => ({
  ...memoryFilePorts(deps),
  ...memoryShellPorts(deps),
  ...memoryFleetPorts(deps),
  ...memoryScreenPorts(deps),
  ...memoryBrowserPorts(deps),
});

export type MemoryPorts = ReturnType<typeof memoryPorts>;

/** A whole host on in-memory adapters, with one link connected. */
export interface Harness extends HarnessLink {
  readonly machine: Machine;
  readonly clock: ManualClock;
  readonly memory: MemoryPorts;
  readonly ports: Ports;
  readonly audit: readonly AuditEntry[];
  readonly log: readonly string[];
  /** Opens a new connection on the link of this name. Without `scopes` it has no grant yet. */
  connect(link: string, scopes?: Scopes): HarnessLink;
  /** Does what an agent does at its start. */
  recover(): Promise<void>;
  setLimits(limits: Partial<OwnerLimits>): Promise<void>;
  /** What waits for the owner. */
  approvals(): Approvals;
  /** Answers as the owner. False if no such request waits. */
  answer(answer: OwnerAnswer): boolean;
  close(): Promise<void>;
}

function memoryMachine(platform: Platform): Machine {
  const home = { linux: "/home/owner", darwin: "/Users/owner", win32: "C:\\Users\\owner" }[platform];
  const stateDir = [home, ".intentic", "host"].join(platform === "win32" ? "\\" : "/");
  return {
    platform,
    home,
    stateDir,
    arch: "x64",
    os: `In-memory ${platform}`,
    hostname: "memory",
    env: {},
    programPaths: [],
  };
}

export function createHarness({ platform = "linux", scopes = {}, ports: own }: HarnessOptions = {}): Harness {
  const deps = { machine: own?.machine ?? memoryMachine(platform), clock: new ManualClock() };
  const memory = memoryPorts(deps);
  const audit: AuditEntry[] = [];
  const log: string[] = [];
  let limits: OwnerLimits = { all: {}, links: {} };
  const ports: Ports = {
    ...deps,
    ...memory,
    audit: { record: (entry) => audit.push(entry), fault: () => undefined },
    log: (line) => log.push(line),
    limits: { read: () => limits },
    ...own,
  };
  const host = new Host(ports);

  const connect = (link: string, first?: Scopes): HarnessLink => {
    const session = host.link(link).connect();
    if (first) session.setScopes(first);
    return {
      session,
      grant: (pushed) => session.setScopes(pushed),
      async call(tool, args, signal) {
        const result = await session.callTool(tool, args, { door: "mcp", signal });
        return {
          ...result,
          text: result.content.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n"),
        };
      },
    };
  };

  return {
    ...deps,
    ...connect("https://sandbox.test", scopes),
    memory,
    ports,
    audit,
    log,
    connect,
    async setLimits(next) {
      limits = { all: {}, links: {}, ...next };
      await host.applyLimits();
    },
    approvals: () => host.approvals(),
    answer: (answer) => host.answer(answer, "in a test"),
    recover: () => host.recover(),
    close: () => host.close(),
  };
}
