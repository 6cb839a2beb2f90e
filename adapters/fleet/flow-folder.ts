import { appendFileSync, existsSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { open } from "node:fs/promises";
import { basename, join } from "node:path";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import type { Log } from "../../ports/audit.js";
import { codeOf, messageOf } from "../../ports/failure.js";
import type { FlowEnd, FlowEnding, FlowTicket, OpenedFlow, StoredFlow } from "../../ports/flow-book.js";
import { readJson, writeJson } from "../state/state-file.js";
import { endSchema, FLOW_FILES, MAX_OUTPUT_BYTES, PULSE_MS } from "./flow-files.js";
import { isAttended, openerIsThere } from "./liveness.js";

const POLL_MS = 50;
const CHUNK_BYTES = 64 * 1024;
/** How long other processes leave a flow's outcome to the one that opened it, while that one seems alive. */
const OPENER_FIRST_MS = 10_000;
const OVERFLOW_NOTE = `\n[Output past ${MAX_OUTPUT_BYTES / 1024 / 1024} MiB is not kept. The flow is not affected.]\n`;

/** One flow's folder, as any process reads it. */
export class FlowFolder implements StoredFlow {
  readonly id: string;
  readonly ticket: FlowTicket;
  readonly outputFile: string;
  protected readonly folder: string;
  protected readonly log: Log;
  #end: FlowEnd | undefined;

  constructor(folder: string, ticket: FlowTicket, log: Log) {
    this.folder = folder;
    this.id = basename(folder);
    this.ticket = ticket;
    this.outputFile = join(folder, FLOW_FILES.output);
    this.log = log;
  }

  async isRunning(): Promise<boolean> {
    return (await this.#findEnd()) === undefined;
  }

  async follow(onOutput: (bytes: Uint8Array) => void, signal: AbortSignal): Promise<FlowEnd | undefined> {
    const buffer = Buffer.alloc(CHUNK_BYTES);
    const output = await open(this.outputFile, "a+", 0o600);
    try {
      for (let position = 0; !signal.aborted; await sleep(POLL_MS)) {
        // The end is looked for first, so that the read after it gets the last bytes.
        const end = await this.#findEnd();
        while (position < MAX_OUTPUT_BYTES && !signal.aborted) {
          const { bytesRead } = await output.read(
            buffer,
            0,
            Math.min(CHUNK_BYTES, MAX_OUTPUT_BYTES - position),
            position,
          );
          if (bytesRead === 0) break;
          position += bytesRead;
          onOutput(buffer.subarray(0, bytesRead));
          if (position === MAX_OUTPUT_BYTES) onOutput(Buffer.from(OVERFLOW_NOTE));
        }
        if (end && !signal.aborted) return end;
      }
      return undefined;
    } finally {
      await output.close();
    }
  }

  async claimOutcome(signal: AbortSignal): Promise<boolean> {
    const mark = join(this.folder, FLOW_FILES.claimed);
    for (let waited = 0; waited < OPENER_FIRST_MS && this.givesWay() && !existsSync(mark); waited += POLL_MS) {
      if (signal.aborted) return false;
      await sleep(POLL_MS);
    }
    await nextTurn();
    try {
      // Synchronous, so that the audit line follows in the same turn.
      writeFileSync(mark, "", { flag: "wx", mode: 0o600 });
      return true;
    } catch (error) {
      if (codeOf(error) !== "EEXIST")
        this.log(`The outcome of flow ${this.id} can't be marked as audited: ${messageOf(error)}`);
      return false;
    }
  }

  protected givesWay(): boolean {
    return openerIsThere(this.folder);
  }

  protected async end(ending: FlowEnding): Promise<void> {
    const end = { ending, at: Date.now() };
    await writeJson(join(this.folder, FLOW_FILES.ending), end).catch((error: unknown) => this.log(messageOf(error)));
    this.#end = end;
  }

  async #findEnd(): Promise<FlowEnd | undefined> {
    // It is read again last, since a keeper writes the end just before it exits.
    if (!this.#readEnd() && !(await isAttended(this.folder, this.ticket.startedAt)) && !this.#readEnd())
      await this.end({ kind: "lost" });
    return this.#end;
  }

  #readEnd(): FlowEnd | undefined {
    const file = join(this.folder, FLOW_FILES.ending);
    try {
      if (!this.#end && existsSync(file)) this.#end = endSchema.parse(readJson(file));
    } catch {
      // A damaged ending file counts as none, so the flow is reported lost once no process runs it.
    }
    return this.#end;
  }
}

/** A flow's folder in the process that made it, which keeps its ticket fresh until `ic` is started. */
export class OpenedFlowFolder extends FlowFolder implements OpenedFlow {
  readonly #pulse = setInterval(() => this.#beat(), PULSE_MS).unref();

  print(line: string): void {
    this.#attempt(() => appendFileSync(this.outputFile, `${line}\n`, { mode: 0o600 }));
  }

  finish(ending: FlowEnding): Promise<void> {
    clearInterval(this.#pulse);
    return this.end(ending);
  }

  leave(): void {
    clearInterval(this.#pulse);
    this.#attempt(() => rmSync(join(this.folder, FLOW_FILES.openerPid), { force: true }));
  }

  protected override givesWay(): boolean {
    return false;
  }

  #beat(): void {
    if (existsSync(join(this.folder, FLOW_FILES.keeperPid))) clearInterval(this.#pulse);
    else this.#attempt(() => utimesSync(join(this.folder, FLOW_FILES.ticket), new Date(), new Date()));
  }

  /** A full disk must not stop a change halfway. */
  #attempt(write: () => void): void {
    try {
      write();
    } catch (error) {
      this.log(`The files of flow ${this.id} can't be written: ${messageOf(error)}`);
    }
  }
}
