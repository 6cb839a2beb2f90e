import { Failure, Refused } from "../../ports/failure.js";
import { MAX_RUNNING } from "../calls/slots.js";
import type { ToolCall } from "../calls/tool.js";
import type { CommandCall } from "../commands/start.js";
import { quote } from "../common/text.js";
import { Job, type JobRequest } from "./job.js";

const MAX_RUNNING_JOBS = 16;
const MAX_FINISHED_JOBS = 16;
const LONG_WAIT_MS = 50_000;
/** A waiting call holds one of the link's turns, and the call that would end its wait needs one too. */
const MAX_LONG_WAITS = MAX_RUNNING / 2;

/** One link's jobs, oldest first. Each ends through its own hold when the link closes. */
class Jobs {
  readonly #byName = new Map<string, Job>();
  /** Names whose job is on its way. */
  readonly #starting = new Set<string>();
  #forgotten = 0;
  #longWaits = 0;

  /** Runs a call that may wait for `ms`, unless too many already wait long. */
  async waiting<T>(ms: number, run: () => Promise<T>): Promise<T> {
    if (ms <= LONG_WAIT_MS) return run();
    if (this.#longWaits >= MAX_LONG_WAITS)
      throw new Refused(
        `${MAX_LONG_WAITS} calls are in long waits, which is the most. ` +
          `Try again when one has answered, or with a waitMs of at most ${LONG_WAIT_MS}.`,
      );
    this.#longWaits++;
    return run().finally(() => this.#longWaits--);
  }

  async start(call: CommandCall, request: JobRequest): Promise<Job> {
    const { name } = request;
    const jobs = [...this.#byName.values()];
    const running = [...jobs.filter((job) => job.isRunning).map((job) => job.name), ...this.#starting];
    if (running.includes(name))
      throw new Refused(`A job named ${quote(name)} is running. Stop it with stop_job, or choose another name.`);
    if (running.length >= MAX_RUNNING_JOBS)
      throw new Refused(
        `${MAX_RUNNING_JOBS} jobs are running, which is the most. Stop one with stop_job: ` +
          `${running.map(quote).join(", ")}.`,
      );

    this.#starting.add(name);
    try {
      const surplus = jobs.filter((job) => !job.isRunning && job.name !== name).slice(0, -MAX_FINISHED_JOBS);
      for (const old of surplus) this.#byName.delete(old.name);
      this.#forgotten += surplus.length;
      // What an earlier job of this name left in the background may hold the port that this one wants.
      await Promise.all(
        [...surplus, ...jobs.filter((job) => job.name === name)].map((old) => old.end("It was replaced.")),
      );
      const job = new Job(request, call.ports.clock);
      await job.start(call, request.command);
      this.#byName.delete(name);
      this.#byName.set(name, job);
      return job;
    } finally {
      this.#starting.delete(name);
    }
  }

  named(name: string): Job {
    const job = this.#byName.get(name);
    if (job) return job;
    const names = [...this.#byName.keys()];
    throw new Failure(
      `There is no job named ${quote(name)}. ` +
        `${names.length > 0 ? `The jobs are: ${names.map(quote).join(", ")}.` : "Start one with start_job."}`,
    );
  }

  list(): string {
    const lines = [...this.#byName.values()].map((job) => job.summary);
    if (this.#forgotten > 0) lines.push(`Older finished jobs that are no longer kept: ${this.#forgotten}.`);
    return lines.join("\n") || "There are no jobs.";
  }
}

const createJobs = (): Jobs => new Jobs();

/** The only way to a link's jobs, so that reading or typing into one takes the switch that starting it did. */
export const jobsOf = (call: ToolCall<"shell">): Jobs => call.perLink(createJobs);
