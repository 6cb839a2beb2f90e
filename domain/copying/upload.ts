import type { Cancel } from "../../ports/clock.js";
import type { CopyPort, Entry, Load, Problem, RecordedSink } from "../../ports/copying.js";
import { Failure, messageOf } from "../../ports/failure.js";
import type { Change } from "../../ports/history.js";
import type { PathPermit } from "../../ports/permit.js";
import { recordOutcome } from "../audit/entry.js";
import type { Hold, ToolCall } from "../calls/tool.js";
import { count } from "../common/bytes.js";
import { isoTime } from "../common/time.js";
import { isGitMarker } from "../grant/decide-git.js";
import { splitPath } from "../paths/names.js";
import { type PathRules, pathRules } from "../paths/path-rules.js";
import { pathBelow } from "./requests.js";

/** Longer than a bridge lets one request take to arrive. */
const IDLE_MS = 150_000;

export type UploadCall = ToolCall<"write", { top: { path: string; access: "write" } }>;
type Permitted = readonly [Entry, PathPermit<"write" | "place">];

/** What the owner was shown, and the upload can't go beyond. */
export interface Extent {
  entries: number;
  bytes: number;
}

/** An upload from its first call to its last: one question to the owner, and one change. */
export class Upload {
  readonly id: string;
  readonly top: string;
  /** Folded, since two names can mean one file here. */
  readonly planned: Set<string> = new Set();
  readonly #opening: UploadCall;
  readonly #rules: PathRules;
  readonly #left: Extent;
  readonly #sink: RecordedSink;
  readonly #stop = new AbortController();
  /** Each keeps some of its paths under the grant, so that a narrower one ends it. */
  readonly #holds: Hold[] = [];
  readonly #onOver: () => void;
  #change: Change | undefined;
  #isOneFile = false;
  readonly #failed = new Set<string>();
  #last: Promise<unknown> = Promise.resolve();
  #cancelIdle: Cancel | undefined;
  #closing: Promise<string> | undefined;

  constructor(call: UploadCall, port: CopyPort, id: string, extent: Extent, onOver: () => void) {
    this.id = id;
    this.top = call.paths.top.path;
    this.#opening = call;
    this.#rules = pathRules(call.ports.machine.platform);
    this.#left = { ...extent };
    this.#onOver = onOver;
    this.#sink = port.sink(call.paths.top, { id, signal: this.#stop.signal, beforeChange: () => this.#record() });
    this.#hold(call).show({ kind: "command", command: this.#words });
    this.#awaitNext();
  }

  get #words(): string {
    return `intentic-host cp to ${this.top}`;
  }

  /** Why it stopped, if it has. */
  get stopped(): string | undefined {
    return this.#stop.signal.aborted ? messageOf(this.#stop.signal.reason) : undefined;
  }

  plan(call: UploadCall, entries: readonly Entry[]): Promise<Problem[]> {
    return this.#inTurn(async (problems) => {
      this.#left.entries -= entries.length;
      for (const entry of entries) this.#left.bytes -= entry.kind === "file" ? entry.size : 0;
      if (this.#left.entries < 0 || this.#left.bytes < 0) throw new Failure("That is more than the upload announced.");
      this.#isOneFile ||= entries.some(({ kind, name }) => name === "" && kind === "file");
      const fresh = (await this.#permitted(call, entries, problems)).filter(([{ name }, { path }]) => {
        const isNew = this.planned.size < this.planned.add(this.#rules.fold(path)).size;
        if (!isNew) problems.push({ name, why: "Another name in this copy means the same file on this computer." });
        return isNew;
      });
      this.#hold(call);
      problems.push(...(await this.#sink.plan(fresh)));
    });
  }

  put(call: UploadCall, load: Load): Promise<Problem[]> {
    return this.#inTurn(async (problems) => {
      // Whether such a file makes a git folder depends on what has been put beside it since the plan.
      const markers = load.parts.flatMap(({ name }): Entry[] => {
        const last = splitPath(this.#rules, pathBelow(this.#rules, this.top, name) ?? "").name;
        return isGitMarker(this.#rules, last) && this.#sink.expects(name) ? [{ kind: "folder", name, mode: 0 }] : [];
      });
      if (markers.length > 0) await this.#permitted(call, markers, problems);
      if (problems[0]) throw new Failure(problems[0].why);
      problems.push(...(await this.#sink.put(load)));
    });
  }

  /** Resolves to a sentence on what it did. What has arrived stays. */
  end(why: string): Promise<string> {
    this.#stop.abort(new Failure(why));
    return (this.#closing ??= this.#close());
  }

  /** Ends it with no call to tell of that. */
  async breakOff(why: string): Promise<void> {
    const isFirst = !this.#closing;
    const summary = await this.end(why);
    if (!isFirst) return;
    const { ports, permit, door, id: call } = this.#opening;
    const subject = { tool: "cp_upload", sandbox: permit.link, door, call, paths: [this.top] };
    recordOutcome(ports, subject, "ended", `${summary} ${why}`);
  }

  #hold(call: UploadCall): Hold {
    const hold = call.hold();
    const ended = (): void => void this.breakOff(messageOf(hold.signal.reason));
    this.#holds.push(hold);
    // Later than this turn, when the upload is whole and whoever ended it can wait for its release.
    if (hold.signal.aborted) void Promise.resolve().then(ended);
    else hold.signal.addEventListener("abort", ended);
    return hold;
  }

  #awaitNext(): void {
    this.#cancelIdle?.();
    this.#cancelIdle = this.#opening.ports.clock.after(
      IDLE_MS,
      () => void this.breakOff(`Nothing came for ${IDLE_MS / 1000} s.`),
    );
  }

  #inTurn(step: (problems: Problem[]) => Promise<void>): Promise<Problem[]> {
    const problems: Problem[] = [];
    const turn = this.#last.then(async () => {
      this.#stop.signal.throwIfAborted();
      this.#cancelIdle?.();
      await step(problems);
      for (const { name } of problems) this.#failed.add(name);
      this.#awaitNext();
      return problems;
    });
    this.#last = turn.catch((error: unknown) => void this.breakOff(messageOf(error)));
    return turn;
  }

  async #permitted(call: UploadCall, entries: readonly Entry[], problems: Problem[]): Promise<Permitted[]> {
    const paths = entries.map(({ name }) => pathBelow(this.#rules, this.top, name));
    const needs = entries.flatMap(({ kind }, at) => {
      const path = paths[at];
      return path === undefined ? [] : [[at, { path, access: kind === "link" ? "place" : "write" }] as const];
    });
    const refusals = new Map<string, string>();
    const given = await call.authorize({
      switches: ["write"],
      paths: Object.fromEntries(needs),
      onRefusal: (at, why) => refusals.set(at, why),
    });
    return entries.flatMap((entry, at): Permitted[] => {
      const [permit, path] = [given.paths[at], paths[at]];
      if (permit && this.#rules.fold(permit.path) === this.#rules.fold(path ?? "")) return [[entry, permit]];
      const why = permit ? "It leads through a link on this computer." : refusals.get(`${at}`);
      problems.push({ name: entry.name, why: why ?? "Its name can't be used on this computer." });
      return [];
    });
  }

  /** The record is there before the first entry changes the disk. */
  async #record(): Promise<void> {
    const { ports, permit } = this.#opening;
    if (this.#change) {
      if (await this.#isStanding()) return;
      void this.breakOff("Its change was undone meanwhile.");
      return this.#stop.signal.throwIfAborted();
    }
    const path = this.#isOneFile ? splitPath(this.#rules, this.top).folder : this.top;
    const change = this.#counted({ id: this.id, at: isoTime(ports.clock), link: permit.link, kind: "command", path });
    await ports.history.record(change, permit);
    this.#change = change;
  }

  async #isStanding(): Promise<boolean> {
    const now = await this.#opening.ports.history.find(this.id, this.#opening.permit);
    return now !== undefined && now.undoneAt === undefined;
  }

  #counted(change: Change): Change {
    const { entries, savedBytes } = this.#sink.tally;
    return { ...change, command: { text: this.#words, call: this.#opening.id, entries, savedBytes } };
  }

  async #close(): Promise<string> {
    const { ports, permit } = this.#opening;
    let note = "";
    await this.#last;
    this.#cancelIdle?.();
    try {
      await this.#sink.close();
      if (this.#sink.tally.entries === 0) await ports.history.forget(this.id, permit);
      else if (this.#change && (await this.#isStanding()))
        await ports.history.record(this.#counted(this.#change), permit);
      const lost = (await ports.history.makeRoom?.()) ?? 0;
      if (lost > 0) note = ` To make room, ${count(lost, "older change")} can no longer be undone.`;
    } catch (error) {
      ports.log(`Closing upload ${this.id} failed: ${messageOf(error)}`);
    }
    this.planned.clear();
    for (const hold of this.#holds.splice(0)) hold.release();
    this.#onOver();
    const { entries, files } = this.#sink.tally;
    const failed = this.#failed.size > 0 ? ` ${this.#failed.size} refused or failed.` : "";
    return `Wrote ${count(files, "file")}.${failed}${entries > 0 ? ` Change ${this.id}.` : ""}${note}`;
  }
}
