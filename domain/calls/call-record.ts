import type { AuditEntry, AuditPort, Door, Outcome } from "../../ports/audit.js";
import { Refused } from "../../ports/failure.js";
import type { ToolPorts } from "../../ports/ports.js";
import { abridged, mainArgument, recordOutcome } from "../audit/entry.js";
import { maskSecrets } from "../audit/secrets.js";
import { isoTime } from "../common/time.js";

/** An outcome lists this many paths, and counts the rest. The `start` lines list them all. */
const MAX_PATHS = 1000;

const UNRECORDED =
  "This computer's audit log can't be written, most likely because its disk is full, and nothing is changed off " +
  "the record. Reading and stop_job still work. Ask the owner to free space; `intentic-host status` names the cause.";

interface Subject {
  readonly tool: string;
  readonly sandbox: string;
  readonly door: Door;
  readonly call: string;
}

/** An adapter without `tryRecord` shows a loss only by a change in its fault. */
function written(audit: AuditPort, entry: AuditEntry): boolean {
  if (audit.tryRecord) return audit.tryRecord(entry);
  const before = audit.fault();
  audit.record(entry);
  return [undefined, before].includes(audit.fault());
}

/** The lines of one call. Whatever it may change is on record first, or it is refused. */
export class CallRecord {
  readonly subject: Subject;
  readonly args: Record<string, unknown>;
  readonly #ports: ToolPorts;
  readonly #startedAt: number;
  readonly #paths = new Set<string>();
  readonly #input: string[] = [];
  #kind: "read" | "harmless" | "change" | undefined;
  #finished = false;
  #isOpen = false;
  #resumedAt: readonly string[] | undefined;

  constructor(ports: ToolPorts, subject: Subject, args: Record<string, unknown>) {
    this.#ports = ports;
    this.subject = subject;
    this.args = args;
    this.#startedAt = ports.clock.elapsed();
  }

  /** A `harmless` call gets a `start` line like a change, but runs even without one. */
  start(kind: "read" | "harmless" | "change", paths: readonly string[]): void {
    this.#announce(kind, { args: this.args, ...(paths.length > 0 && { paths }) });
    this.#kind = kind;
    for (const path of paths) this.#paths.add(path);
  }

  /** For a call whose start an earlier one announced. Further paths are still on record first, and only there. */
  resume(paths: readonly string[]): void {
    this.#kind = "change";
    this.#resumedAt = paths;
    for (const path of paths) this.#paths.add(path);
  }

  /** Whether a line of this call awaits its outcome. */
  get isOpen(): boolean {
    return this.#isOpen;
  }

  addPaths(reached: readonly string[]): void {
    const paths = reached.filter((path) => !this.#paths.has(path));
    if (paths.length === 0) return;
    this.#add({ paths });
    for (const path of paths) this.#paths.add(path);
  }

  /** Text that a job takes as commands. */
  addInput(text: string): void {
    const input = maskSecrets(text);
    this.#add({ args: { input } });
    if (!this.#finished) this.#input.push(input);
  }

  finish(outcome: Outcome, detail: string | undefined, exitCode: number | undefined): void {
    this.#finished = true;
    const args = this.#kind ? { ...this.args } : abridged(this.args);
    if (this.#input.length > 0) args["input"] = this.#input.join("\n");
    const paths = this.#resumedAt ?? [...this.#paths];
    const facts = {
      args,
      ...(paths.length > 0 && { paths: paths.slice(0, MAX_PATHS) }),
      ...(paths.length > MAX_PATHS && { morePaths: paths.length - MAX_PATHS }),
      exitCode,
      durationMs: Math.round(this.#ports.clock.elapsed() - this.#startedAt),
    };
    recordOutcome(this.#ports, { ...this.subject, ...facts }, outcome, detail ?? mainArgument(args));
  }

  #add(facts: Partial<AuditEntry>): void {
    if (!this.#finished) return this.#announce(this.#kind, facts);
    // A `start` line now would make the call look unfinished.
    const detail = "After its answer was sent.";
    const { audit, clock } = this.#ports;
    const entry = { at: isoTime(clock), ...this.subject, ...facts, ok: true, outcome: "ok", detail } as const;
    if (!written(audit, entry) && this.#kind === "change") throw new Refused(UNRECORDED);
  }

  #announce(kind: string | undefined, facts: Partial<AuditEntry>): void {
    if (kind === "read") return;
    this.#isOpen = true;
    const { audit, clock } = this.#ports;
    const entry = { at: isoTime(clock), ...this.subject, ...facts, phase: "start" } as const;
    if (kind === "harmless") audit.record(entry);
    else if (!written(audit, entry)) throw new Refused(UNRECORDED);
  }
}
