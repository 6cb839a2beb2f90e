import * as z from "zod";
import { type Answer, defineTool, text, type Tool } from "../calls/tool.js";
import { commandInput, cwdInput } from "../commands/inputs.js";
import { shorten } from "../common/text.js";
import type { Job, Wait } from "../jobs/job.js";
import { jobsOf } from "../jobs/jobs.js";
import { wantedBy } from "../jobs/wanted.js";

const HOUR_MS = 3_600_000;
const MAX_WAIT_MS = 600_000;
/** For what a call does besides waiting, such as setting up a confinement. */
const OVERHEAD_MS = 60_000;
const WAIT_FOR_MS = 30_000;
/** How long a start or a write waits for what follows it. */
const RESPONSE_MS = 2000;
const MAX_NAME_CHARS = 100;
const MAX_WAIT_FOR_CHARS = 1000;
const MAX_WAIT_FOR_TEXTS = 20;
const MAX_TYPED_CHARS = 1_000_000;

/** Bounds that no ordinary call meets are checked without being listed, since every model reads the listing. */
const bounded = (max: number): z.ZodString =>
  z.string().refine((value) => value !== "" && value.length <= max, `must be 1 to ${max} characters`);

const name = bounded(MAX_NAME_CHARS);
const awaited = bounded(MAX_WAIT_FOR_CHARS);
const awaitedList = z
  .array(awaited)
  .refine(({ length }) => length <= MAX_WAIT_FOR_TEXTS, `takes at most ${MAX_WAIT_FOR_TEXTS} texts`);
/** A client may have turned "42" into a number. */
const asText = (value: unknown): unknown => (["number", "boolean"].includes(typeof value) ? String(value) : value);
const waitFor = z
  .preprocess(
    (value) => (Array.isArray(value) ? value.map(asText) : asText(value)),
    z.union([awaited, awaitedList], "must be a text or a list of texts"),
  )
  .optional();
const waitMs = z.int().min(1).max(MAX_WAIT_MS).optional();

interface WaitArguments {
  readonly waitFor?: string | string[] | undefined;
  readonly waitMs?: number | undefined;
}

const deadlineMs = (args: WaitArguments): number => (args.waitMs ?? 0) + OVERHEAD_MS;

/** `otherwiseMs` is how long a call that asks for no wait gives the output to pause. */
function waitOf(args: WaitArguments, otherwiseMs: number, signal: AbortSignal): Wait {
  const wanted = args.waitFor === undefined ? undefined : wantedBy(args.waitFor);
  const ms = args.waitMs ?? (wanted ? WAIT_FOR_MS : otherwiseMs);
  return { wanted, ms, untilQuiet: args.waitMs === undefined, signal };
}

async function answer(job: Job, wait: Wait, how: "glance" | "new" | "all"): Promise<Answer> {
  const parts = [await job.report(wait, how), await job.changes.news()];
  return { content: parts.filter(Boolean).map(text), exitCode: job.exitCode, detail: job.state };
}

const startJob = defineTool({
  name: "start_job",
  title: "Start a job",
  description:
    "Starts a command that keeps running (server, build, REPL) and returns its first output. " +
    "Set terminal for prompts and full-screen programs.",
  effect: "destroy",
  input: z.strictObject({
    name,
    command: commandInput,
    cwd: cwdInput,
    terminal: z.boolean().optional(),
    timeoutMs: z
      .int()
      .min(1)
      .max(7 * 24 * HOUR_MS)
      .default(8 * HOUR_MS),
    waitFor: waitFor.describe("As in read_job"),
    waitMs,
  }),
  audit: {
    name: "text",
    command: "text",
    cwd: "text",
    terminal: "text",
    timeoutMs: "text",
    waitFor: "length",
    waitMs: "text",
  },
  switches: ["shell"],
  paths: ({ cwd }) => ({ cwd: { path: cwd, access: "run" } }),
  command: ({ command }) => command,
  deadlineMs,
  run(args, call) {
    const wait = waitOf(args, RESPONSE_MS, call.signal);
    return jobsOf(call).waiting(wait.ms, async () => {
      const job = await jobsOf(call).start(call, args);
      try {
        return await answer(job, wait, wait.wanted ? "new" : "glance");
      } catch (error) {
        // The caller is told that the start was ended, so the job must not run on unseen.
        await job.end("Its start was cancelled.");
        throw error;
      }
    });
  },
});

const readJob = defineTool({
  name: "read_job",
  title: "Read a job",
  description: "A job's state and its output since the last read; for a terminal, the screen.",
  effect: "read",
  input: z.strictObject({
    name,
    waitFor: waitFor.describe("Wait for this exact text, or any in a list; 30 s by default"),
    waitMs: z.int().min(0).max(MAX_WAIT_MS).optional().describe("Longest wait for waitFor or the job's end"),
    fromStart: z.boolean().optional(),
  }),
  audit: { name: "text", waitFor: "length", waitMs: "text", fromStart: "text" },
  switches: ["shell"],
  deadlineMs,
  run(args, call) {
    const job = jobsOf(call).named(args.name);
    const wait = waitOf(args, 0, call.signal);
    return jobsOf(call).waiting(wait.ms, () => answer(job, wait, args.fromStart ? "all" : "new"));
  },
});

const writeJob = defineTool({
  name: "write_job",
  title: "Type into a job",
  description:
    "Sends text to a job and returns what followed. End a line with \\n. \\u0004 ends input; " +
    "on a terminal \\u0003 is Ctrl+C.",
  effect: "destroy",
  input: z.strictObject({ name, text: bounded(MAX_TYPED_CHARS), waitFor: waitFor.describe("As in read_job"), waitMs }),
  audit: { name: "text", text: "length", waitFor: "length", waitMs: "text" },
  switches: ["shell"],
  actsOn: (args, running) =>
    running
      .filter((entry) => entry.kind === "job" && entry.name === args.name)
      .flatMap(({ id, cwd = "", command }) => [["in", cwd] as const, [`job ${id}`, shorten(command, 200)] as const]),
  // The owner is not asked about text that would then be refused.
  foresee: (args, call) =>
    jobsOf(call)
      .named(args.name)
      .vet(call, args.text)
      .then(() => []),
  deadlineMs,
  run(args, call) {
    const job = jobsOf(call).named(args.name);
    const wait = waitOf(args, RESPONSE_MS, call.signal);
    return jobsOf(call).waiting(wait.ms, async () => {
      await job.changes.attend();
      await job.write(call, args.text);
      return answer(job, wait, wait.wanted ? "new" : "glance");
    });
  },
});

const stopJob = defineTool({
  name: "stop_job",
  title: "Stop a job",
  description: "Ends a job and all that it started.",
  effect: "destroy",
  input: z.strictObject({ name }),
  audit: { name: "text" },
  harmless: () => true,
  switches: ["shell"],
  async run(args, call) {
    const job = jobsOf(call).named(args.name);
    await job.end("It was stopped with stop_job.");
    return answer(job, { ms: 0, signal: call.signal }, "new");
  },
});

const listJobs = defineTool({
  name: "list_jobs",
  title: "List jobs",
  description: "Running and recent jobs.",
  effect: "read",
  input: z.strictObject({}),
  audit: {},
  switches: ["shell"],
  run: async (_args, call) => jobsOf(call).list(),
});

export const jobTools: readonly Tool[] = [startJob, readJob, writeJob, stopJob, listJobs];
