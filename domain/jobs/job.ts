import type { Clock } from "../../ports/clock.js";
import { Failure, messageOf } from "../../ports/failure.js";
import type { TerminalCommand } from "../../ports/keyboard.js";
import type { CommandExit, OutputStream } from "../../ports/shell.js";
import { recordOutcome } from "../audit/entry.js";
import type { ChangeWatch } from "../checkpoints/watch.js";
import { NO_WATCH } from "../checkpoints/step.js";
import { confinementHint } from "../commands/confinement-hints.js";
import { type CommandCall, exitLine, OUTPUT_CHARS, PROFILE_PROBLEM, startCommand } from "../commands/start.js";
import { quote, shorten } from "../common/text.js";
import { within } from "../common/time.js";
import type { Hold, ToolCall } from "../calls/tool.js";
import { dialectOf } from "../shell-syntax/destructive.js";
import { JobInput } from "./job-input.js";
import { PipeView } from "./pipe-view.js";
import { TypedScript, type Typing } from "./typed-script.js";
import type { View } from "./view.js";
import { outcomeLines, type Wanted } from "./wanted.js";

export interface JobRequest {
  readonly name: string;
  readonly command: string;
  readonly terminal?: boolean | undefined;
  readonly timeoutMs: number;
}

export interface Wait {
  readonly ms: number;
  readonly wanted?: Wanted | undefined;
  /** With nothing wanted, a pause in the output ends the wait. */
  readonly untilQuiet?: boolean;
  readonly signal: AbortSignal;
}

const QUIET_MS = 300;
const LAST_OUTPUT_MS = 1000;
const LAST_CHECKPOINT_MS = 4000;
const HINT_CHARS = 600;

/** One job, from its start until its whole tree has been ended. It stays readable after that. */
export class Job {
  readonly name: string;
  readonly #request: JobRequest;
  readonly #clock: Clock;
  readonly #startedAt: number;
  readonly #listeners = new Set<() => void>();
  readonly #input: JobInput;
  /** Writes keep their order, though each may have to ask the terminal first. */
  #lastWrite: Promise<unknown> = Promise.resolve();
  #typed: TypedScript | undefined;
  /** Once it has been sent a destructive command, the job lasts only while those are allowed. */
  #destructiveHold: Hold | undefined;
  changes: ChangeWatch = NO_WATCH;
  #hint: ((output: string) => string[]) | undefined;
  #view: View = new PipeView();
  #running: TerminalCommand | undefined;
  #exit: CommandExit | undefined;
  #endedBecause: string | undefined;
  #over = false;
  /** Output has come since the last write. */
  #hasAnswered = false;
  #ending: Promise<void> | undefined;
  #onOver: (() => void) | undefined;
  #onEnded: (() => void) | undefined;

  constructor(request: JobRequest, clock: Clock) {
    this.name = request.name;
    this.#request = { ...request, command: shorten(request.command, 200) };
    this.#input = new JobInput(request.command, clock);
    this.#clock = clock;
    this.#startedAt = clock.elapsed();
  }

  get isRunning(): boolean {
    return !this.#over;
  }

  async start(call: CommandCall, command: string): Promise<void> {
    const screen = this.#request.terminal ? await import("./screen-view.js") : undefined;
    if (screen) this.#view = await screen.ScreenView.create((reply) => this.#reply(reply));
    const running = await startCommand(call, {
      command,
      input: screen?.TERMINAL_SIZE ?? "pipe",
      onOutput: (stream, bytes) => this.#onOutput(stream, bytes),
    });
    this.#running = running;
    const dialect = dialectOf(call.ports.machine.platform, call.ports.shell.name);
    this.#typed = new TypedScript(command, dialect, screen !== undefined);
    const [{ confinement }, { home }] = [call.paths.cwd, call.ports.machine];
    this.#hint = confinement && ((output) => confinementHint(output, confinement, home));
    this.changes = call.keepWatching();

    // The hold outlasts the shell, so that what the job left in the background is ended with it too.
    const hold = call.hold();
    hold.show({ kind: "job", name: String(call.auditedArgs["name"]), tree: running.tree });
    const { timeoutMs } = this.#request;
    const stopTimer = this.#clock.after(
      timeoutMs,
      () => void this.end(`It reached its deadline of ${timeoutMs / 1000} s.`),
    );
    this.#onEnded = () => {
      stopTimer();
      hold.release();
    };
    const { ports, door, id, permit } = call;
    this.#onOver = () => {
      if (!this.#ending) hold.showRemains(running.tree);
      const subject = {
        tool: "job",
        sandbox: permit.link,
        door,
        args: { name: this.name, startedBy: id },
        exitCode: this.#exit?.code,
        durationMs: Math.round(this.#clock.elapsed() - this.#startedAt),
      };
      recordOutcome(
        ports,
        subject,
        this.#endedBecause === undefined ? "ok" : "ended",
        this.#endedBecause ?? "It finished.",
      );
    };
    void running.exited.then((exit) => this.#finish(exit));
    const revoked = (): void => {
      const why = messageOf(hold.signal.reason);
      if (this.#over) void hold.endRemains(why).finally(() => this.end(why));
      else void this.end(why);
    };
    hold.signal.addEventListener("abort", revoked);
    if (hold.signal.aborted) revoked();
  }

  #onOutput(stream: OutputStream, bytes: Uint8Array): void {
    this.#hasAnswered = true;
    this.#input.noteOutput(bytes);
    this.#view.add(stream, bytes);
    for (const listener of this.#listeners) listener();
  }

  #reply(text: string): void {
    try {
      this.#running?.write(text);
    } catch {
      // A program that asks and never reads gets no more answers.
    }
  }

  #finish(exit: CommandExit | undefined): void {
    if (this.#over) return;
    this.#over = true;
    this.#exit = exit;
    this.#view.finish();
    this.#onOver?.();
    this.#destructiveHold?.release();
    void this.changes.end();
    for (const listener of this.#listeners) listener();
  }

  /** Ends its whole tree. A job that had already finished keeps its own exit code. */
  end(why: string): Promise<void> {
    return (this.#ending ??= this.#end(why));
  }

  async #end(why: string): Promise<void> {
    if (!this.#over) this.#endedBecause = shorten(why, 1000);
    if (this.#running) {
      await this.#running.end();
      await within(this.#clock, LAST_OUTPUT_MS, this.#running.exited);
    }
    this.#finish(undefined);
    await within(this.#clock, LAST_CHECKPOINT_MS, this.changes.end());
    this.#onEnded?.();
  }

  /** Rejects with `Refused` if the text makes a destructive command, and the gate allows none. */
  async vet(call: ToolCall, text: string): Promise<Typing | undefined> {
    const typing = this.#over ? undefined : await this.#typed?.read(text);
    if (typing?.destroys !== undefined) await call.authorize({ switches: [], paths: {}, destroys: typing.destroys });
    return typing;
  }

  write(call: ToolCall<"shell">, text: string): Promise<void> {
    const { signal } = call;
    const record = (input: string): void => call.recordInput(input);
    const written = this.#lastWrite.then(async () => {
      const typing = await this.vet(call, text);
      const readsLines = this.#over ? undefined : await this.#running?.keyboard?.readsLines();
      signal.throwIfAborted();
      if (this.#over || !this.#running) throw new Failure(`${this.state} Nothing was written.`);
      this.#hasAnswered = false;
      if (typing?.destroys !== undefined) this.#destructiveHold ??= this.#endWith(call.hold());
      if (this.#request.terminal)
        await this.#input.type(this.#running, this.#view, text, readsLines, (line) => this.#recordEchoed(line, record));
      else this.#input.pipe(this.#running, this.#view, text, record);
      typing?.sent();
    });
    this.#lastWrite = written.catch(() => undefined);
    return written;
  }

  #endWith(hold: Hold): Hold {
    hold.signal.addEventListener("abort", () => void this.end(messageOf(hold.signal.reason)));
    return hold;
  }

  /** An echo comes too late to refuse the line, so the job is ended instead. */
  #recordEchoed(line: string, record: (input: string) => void): void {
    try {
      record(line);
    } catch (error) {
      void this.end(messageOf(error));
    }
  }

  /** Waits no longer than the job runs. Resolves to the texts that appeared. */
  async #wait({ ms, wanted, untilQuiet, signal }: Wait): Promise<string[]> {
    const found = new Set<string>();
    let wake!: () => void;
    const woken = new Promise<void>((resolve) => (wake = resolve));
    let stopQuietTimer: (() => void) | undefined;
    const listener = (): void => {
      if (this.#over) return wake();
      if (!untilQuiet || wanted) return;
      stopQuietTimer?.();
      stopQuietTimer = this.#clock.after(QUIET_MS, wake);
    };
    // What a write brought may have come before its wait began.
    if (untilQuiet && this.#hasAnswered) listener();
    const stopWatching = (wanted?.texts ?? []).map((text) => this.#view.watch(text, () => (found.add(text), wake())));
    this.#listeners.add(listener);
    signal.addEventListener("abort", wake);
    if (!this.#over && !signal.aborted && ms > 0) await within(this.#clock, ms, woken);
    await within(this.#clock, LAST_OUTPUT_MS, this.#view.flush());
    signal.removeEventListener("abort", wake);
    this.#listeners.delete(listener);
    stopQuietTimer?.();
    for (const stop of stopWatching) stop();
    return [...found];
  }

  /** Waits, then gives the state and the output. A cancelled wait leaves the output unread. */
  async report(wait: Wait, how: "glance" | "new" | "all"): Promise<string> {
    const found = await this.#wait(wait);
    wait.signal.throwIfAborted();
    const lines = [this.state, ...this.#input.takeWarnings(), ...((await this.#running?.notes?.()) ?? [])];
    if (wait.wanted)
      lines.push(
        ...outcomeLines(wait.wanted, found, this.#over ? undefined : wait.ms, (text) => this.#view.holds(text)),
      );
    const head = lines.join("\n");
    const output = this.#view.read(how, OUTPUT_CHARS - head.length - (this.#hint ? HINT_CHARS : 1));
    return [head, output, ...(this.#hint?.(output) ?? [])].join("\n");
  }

  get exitCode(): number | undefined {
    return this.#exit?.code;
  }

  get state(): string {
    const subject = `Job ${quote(this.name)}`;
    if (!this.#over) return `${subject} is running.`;
    if (this.#endedBecause !== undefined || !this.#exit) return `${subject} was ended: ${this.#endedBecause}`;
    return `${subject} has exited. ${this.#exit.began ? exitLine(this.#exit.code) : PROFILE_PROBLEM}`;
  }

  get summary(): string {
    const age = Math.round((this.#clock.elapsed() - this.#startedAt) / 1000);
    return (
      `${shorten(this.state, 300)} Started ${age} s ago${this.#request.terminal ? " on a terminal" : ""}: ` +
      `${quote(this.#request.command)}`
    );
  }
}
