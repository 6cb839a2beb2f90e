import { Failure, messageOf, Refused } from "../../ports/failure.js";
import type { CallOptions, ToolResult } from "../../ports/session.js";
import type { Use } from "../asking/link-asking.js";
import type { Projects } from "../checkpoints/projects.js";
import { CheckpointStep, NO_WATCH } from "../checkpoints/step.js";
import type { Needs, Permits } from "../grant/needs.js";
import type { Work } from "../grant/work.js";
import type { Running } from "../running/running.js";
import { MAX_ANSWER_CHARS, quote, shorten } from "../common/text.js";
import { unlessAborted } from "../common/time.js";
import { charsIn, fitsWhole, TOO_LARGE_WHOLE, toResult } from "./answer.js";
import { meantArguments, parseArguments } from "./arguments.js";
import { auditArguments, withoutTypedText } from "../audit/entry.js";
import { CallRecord } from "./call-record.js";
import { Consent, type ConsentScope } from "./consent.js";
import { type Ending, notStarted, problem, refused, withLine } from "./ending.js";
import { holdOn, show } from "./holding.js";
import type { HostContext, LinkContext, Resources } from "./resources.js";
import type { Slots } from "./slots.js";
import { text, type Tool, type ToolCall } from "./tool.js";
import { atSocketsPace, inTurn } from "./turns.js";

const DEFAULT_DEADLINE_MS = 60_000;
/** How long an ended call may take to answer for itself. */
const GRACE_MS = 5000;
const NO_GRANT_YET = "The sandbox has not sent this computer its grant on this connection. Try again in a few seconds.";

/** What one connection gives to each of its calls. */
export interface CallScope extends ConsentScope {
  readonly link: string;
  readonly running: Running;
  readonly slots: Slots;
  readonly projects: Projects | undefined;
  readonly linkResources: Resources<LinkContext>;
  readonly hostResources: Resources<HostContext>;
  nextCallId(): string;
  /** Undefined once this connection has a grant; until then, whether one came in time. */
  awaitGrant(): Promise<boolean> | undefined;
}

const realPaths = ({ paths }: Permits): string[] => Object.values(paths).map(({ path }) => path);

/** One call on its way through parse, decide, run and audit. Every door ends up here. */
class Dispatch {
  readonly #scope: CallScope;
  readonly #options: CallOptions;
  readonly #record: CallRecord;
  #checkpoint: CheckpointStep | undefined;
  #given: unknown;
  #usesShell = false;
  #whole = false;

  constructor(scope: CallScope, options: CallOptions, name: string, args: Record<string, unknown>) {
    this.#scope = scope;
    this.#options = options;
    const subject = { tool: name, sandbox: scope.link, door: options.door, call: scope.nextCallId() };
    this.#record = new CallRecord(scope.ports, subject, args);
  }

  finish({ outcome, content, isError = false, exitCode, detail, whole, onRecord }: Ending): ToolResult {
    if (!onRecord || this.#record.isOpen) this.#record.finish(outcome, detail, exitCode);
    return whole ? { content: [...content], ...(isError && { isError }) } : toResult(content, isError);
  }

  async run(tool: Tool, args: Record<string, unknown>, given: unknown): Promise<ToolResult> {
    this.#given = given;
    const { gate, ports, slots, linkResources } = this.#scope;
    const { signal, door, sent } = this.#options;
    // No sandbox is behind stdio.
    this.#whole = door !== "stdio" && tool.readByProgram?.(args, ports.machine) === true;
    const work = gate.begin();
    const cancel = (): void => work.end("The caller cancelled it.");
    if (signal?.aborted) cancel();
    signal?.addEventListener("abort", cancel);
    try {
      const consent = new Consent(this.#scope, tool, args, work, this.#record);
      const waiter = { tool: tool.name, args, work, clock: ports.clock };
      const attempt = (): Promise<Ending | Use> =>
        inTurn(waiter, slots, () => this.#withDeadline(tool, args, work, consent));
      for (;;) {
        const reached = await (this.#whole ? atSocketsPace(waiter, linkResources, sent, attempt) : attempt());
        // The wait for the owner holds no slot, and the deadline starts anew after it.
        const ending = "outcome" in reached ? reached : await this.#waitForOwner(tool, work, consent, reached);
        if (ending) return this.finish(ending);
      }
    } finally {
      signal?.removeEventListener("abort", cancel);
      work.release();
    }
  }

  async #waitForOwner(tool: Tool, work: Work, consent: Consent, use: Use): Promise<Ending | undefined> {
    try {
      if (!work.ended) await consent.wait(use);
      return work.ended && notStarted(tool.name, work);
    } catch (error) {
      return refused(tool.name, messageOf(error));
    }
  }

  /** Always answers, even if the handler is stuck. A handler that finishes after that gets a second audit line. */
  #withDeadline(tool: Tool, args: Record<string, unknown>, work: Work, consent: Consent): Promise<Ending | Use> {
    const { clock } = this.#scope.ports;
    const deadlineMs = tool.deadlineMs?.(args) ?? DEFAULT_DEADLINE_MS;
    return new Promise((resolve) => {
      let abandoned = false;
      let stopTimer = clock.after(deadlineMs, () =>
        work.end(`It did not finish within ${Math.round(deadlineMs / 1000)} s.`),
      );
      work.whenEnded(() => {
        stopTimer();
        stopTimer = clock.after(GRACE_MS, () => {
          abandoned = true;
          resolve(
            problem(
              "ended",
              `${tool.name} was ended: ${messageOf(work.ended)} It has not stopped yet and ` +
                "may still take effect, so check before repeating it.",
            ),
          );
        });
      });
      void this.#decideAndRun(tool, args, work, consent).then(async (ran) => {
        const ending = this.#checkpoint && "outcome" in ran ? withLine(ran, await this.#checkpoint.after()) : ran;
        work.whenEnded(undefined);
        stopTimer();
        if (!("outcome" in ending)) return resolve(ending);
        if (abandoned) this.finish({ ...ending, detail: `Finished after its answer was sent. ${ending.detail ?? ""}` });
        else resolve(this.#withNews(ending));
      });
    });
  }

  /** A leftover has no call of its own to say that it was ended. A program would not pass that on. */
  #withNews(ending: Ending): Ending {
    if (!this.#usesShell || this.#whole) return ending;
    return withLine(ending, this.#scope.running.takeNews(MAX_ANSWER_CHARS - charsIn(ending.content)));
  }

  async #decideAndRun(tool: Tool, args: Record<string, unknown>, work: Work, consent: Consent): Promise<Ending | Use> {
    const { ports } = this.#scope;
    try {
      const waiting = this.#scope.awaitGrant();
      if (waiting && !(await waiting)) return refused(tool.name, NO_GRANT_YET);
      const permits = await consent.admit((given) => this.#toolCall(work, given, consent));
      if (work.ended) return notStarted(tool.name, work);
      if ("facts" in permits) return permits;
      const kind = tool.effect === "read" ? "read" : tool.harmless?.(args) ? "harmless" : "change";
      if (tool.continues?.(args)) this.#record.resume(realPaths(permits));
      else this.#record.start(kind, realPaths(permits));
      if (kind === "change" || permits.permit.granted.includes("write")) {
        await this.#takeCheckpoint(work, permits, args["command"]);
        if (work.ended) return notStarted(tool.name, work);
      }

      this.#usesShell = permits.permit.granted.includes("shell");
      const answer = await tool.run(args, this.#toolCall(work, permits, consent));
      if (typeof answer === "string") return { outcome: "ok", content: [text(answer)] };
      if (answer.reached) this.#record.addPaths(answer.reached);
      if (answer.ended)
        return { ...answer, outcome: "ended", isError: true, detail: answer.detail ?? messageOf(work.ended) };
      if (this.#whole && !fitsWhole(answer.content)) throw new Failure(TOO_LARGE_WHOLE);
      return { whole: this.#whole, ...answer, outcome: answer.isError ? "failed" : "ok" };
    } catch (error) {
      if (error instanceof Refused) return refused(tool.name, error.message);
      if (work.ended) return problem("ended", `${tool.name} was ended: ${work.ended.message}`);
      const withheld = (message: string): string => withoutTypedText(message, args, tool.audit);
      if (!(error instanceof Failure))
        ports.log(
          withheld(`${tool.name} failed unexpectedly: ${error instanceof Error ? error.stack : String(error)}`),
        );
      const message = error instanceof Failure ? error.message : `${tool.name} failed: ${messageOf(error)}`;
      return { ...problem("failed", message), detail: withheld(message) };
    }
  }

  /** An end does not wait for a first checkpoint, which may take seconds. */
  async #takeCheckpoint(work: Work, { permit, paths }: Permits, command?: unknown): Promise<void> {
    const { projects, gate, link } = this.#scope;
    if (!projects) return;
    const call = { link, id: this.#record.subject.call, command, isOn: gate.policy.limits.checkpoints };
    this.#checkpoint ??= new CheckpointStep(projects, call);
    await unlessAborted(this.#checkpoint.before(Object.values(paths), permit.granted.includes("write")), work.signal);
  }

  #toolCall(work: Work, { permit, paths }: Permits, consent: Consent): ToolCall {
    const scope = this.#scope;
    return {
      permit,
      paths,
      id: this.#record.subject.call,
      door: this.#record.subject.door,
      whole: this.#whole,
      givenArgs: this.#given,
      isNewerSandbox: scope.gate.policy.grant.isNewer === true,
      auditedArgs: this.#record.args,
      ports: scope.ports,
      get signal() {
        return work.signal;
      },
      authorize: (async (needs: Needs) => {
        const permits = await consent.admitMore(needs);
        this.#record.addPaths(realPaths(permits));
        if (this.#checkpoint) await this.#takeCheckpoint(work, permits);
        return permits;
      }) as ToolCall["authorize"],
      sight: () => consent.sight(),
      recordInput: (input) => this.#record.addInput(input),
      keepWatching: () => this.#checkpoint?.handOver() ?? NO_WATCH,
      show: (what) => show(scope.ports.clock, this.#record, work, what),
      keepLeftovers: (tree) => work.listing && scope.running.keep(work, work.listing.entry, tree),
      hold: (kind) =>
        holdOn(
          scope.ports.clock,
          this.#record,
          kind ? scope.gate.beginSpare(work) : scope.gate.begin(work),
          scope.running,
        ),
      askOwner: (question) => scope.asking.ask(question),
      effectiveGrant: () => scope.effectiveGrant(),
      publish: (lines) => this.#options.watch?.(lines),
      perLink: (create) => scope.linkResources.get(create),
      perHost: (create) => scope.hostResources.get(create),
    };
  }
}

export async function dispatch(
  scope: CallScope,
  tools: ReadonlyMap<string, Tool>,
  name: unknown,
  given: unknown,
  options: CallOptions,
): Promise<ToolResult> {
  const shownName = typeof name === "string" ? shorten(name, 100) : "(no name)";
  const tool = tools.get(shownName) ?? [...tools.values()].find(({ alias }) => alias === shownName);
  // The same arguments are recorded and parsed, so the two can't differ.
  const { meant, unclear } = tool ? meantArguments(tool, given) : { meant: given };
  const call = new Dispatch(scope, options, tool?.name ?? shownName, auditArguments(meant, tool?.audit ?? {}));
  if (!tool) {
    const unknown = `There is no tool ${quote(shownName)}.`;
    return call.finish({
      ...problem("malformed", `${unknown} The tools are: ${[...tools.keys()].join(", ")}.`),
      detail: unknown,
    });
  }
  const args = unclear ?? parseArguments(tool, meant);
  return typeof args === "string" ? call.finish(problem("malformed", args)) : call.run(tool, args, given);
}
