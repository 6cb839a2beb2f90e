import { Refused } from "../../ports/failure.js";
import type { PathPermit } from "../../ports/permit.js";
import type { ToolPorts } from "../../ports/ports.js";
import type { Switch } from "../../ports/switches.js";
import { abridged } from "../audit/entry.js";
import type { Desk } from "../asking/desk.js";
import { type LinkAsking, OPEN_MS, PATIENCE_MS, type Use } from "../asking/link-asking.js";
import { type Fact, factsOf } from "../asking/shown.js";
import type { EffectiveGrant } from "../grant/effective-grant.js";
import type { Gate, Unanswered } from "../grant/gate.js";
import type { Needs, Permits } from "../grant/needs.js";
import { refuse } from "../grant/verdict.js";
import { explainRefusal } from "../grant/wording.js";
import type { Work } from "../grant/work.js";
import { destructionIn, dialectOf, mayDestroy } from "../shell-syntax/destructive.js";
import type { CallRecord } from "./call-record.js";
import { needsOf, type Tool, type ToolCall } from "./tool.js";

/** Under these the owner is asked about doing, and not about looking at or stopping what was done. */
const ACTING: readonly Switch[] = ["shell", "write"];
const PLACE_NAMES: Readonly<Record<string, string>> = { cwd: "in", file: "path", entry: "path" };

export interface ConsentScope {
  readonly gate: Gate;
  readonly desk: Desk;
  readonly asking: LinkAsking;
  readonly ports: ToolPorts;
  effectiveGrant(): Promise<EffectiveGrant>;
}

/** The step of a call that gets its permits from the gate, and the owner's agreement where the gate wants it. */
export class Consent {
  readonly #scope: ConsentScope;
  readonly #tool: Tool;
  readonly #args: Record<string, unknown>;
  readonly #work: Work;
  readonly #record: CallRecord;
  /** What the call was let through with, which covers what it goes on to authorize. */
  #agreed: readonly Switch[] = [];
  #foreseen: readonly Fact[] = [];
  #giveUpAt: number | undefined;

  constructor(scope: ConsentScope, tool: Tool, args: Record<string, unknown>, work: Work, record: CallRecord) {
    this.#scope = scope;
    this.#tool = tool;
    this.#args = args;
    this.#work = work;
    this.#record = record;
  }

  /** The call's permits, or what the owner must be asked first. Throws `Refused`. */
  async admit(callWith: (permits: Permits) => ToolCall): Promise<Permits | Use> {
    const { gate, desk, asking } = this.#scope;
    const needs = await this.#needs();
    const stopGuarding = needs.switches.includes("control") ? desk.guardInput(this.#work) : undefined;
    const isShut = stopGuarding !== undefined && (await desk.isInputShut());
    const isExempt = gate.policy.limits.ask.length > 0 && (await this.#isExempt(needs));
    this.#foreseen = isExempt ? [] : await this.#foresee(needs, callWith);
    const verdict = await gate.admit(this.#work, needs, (question) => {
      const { switches } = question;
      const isAgreed =
        isExempt || switches.every((name) => asking.covers(name)) || (!isShut && asking.spend(this.#useOf(question)));
      if (isAgreed) this.#agreed = switches;
      return isAgreed;
    });
    if (verdict.kind === "refuse") throw new Refused(explainRefusal(verdict));
    const use = verdict.kind === "ask" ? this.#useOf(verdict) : undefined;
    // An input call may come back to wait for its own request.
    if (isShut && !(use && asking.isOpen(use))) throw new Refused(desk.whyInputIsShut());
    if (use) stopGuarding?.();
    return use ?? (verdict as Permits);
  }

  /** For a call that is running, which is never held up for a second question. */
  async admitMore(needs: Needs): Promise<Permits> {
    const { gate, asking } = this.#scope;
    const verdict = await gate.admit(this.#work, needs, ({ switches }) =>
      switches.every((name) => this.#agreed.includes(name) || asking.covers(name)),
    );
    if (verdict.kind === "allow") return verdict;
    const refusal = verdict.kind === "ask" ? refuse({ kind: "unanswered", switches: verdict.switches }) : verdict;
    throw new Refused(explainRefusal(refusal));
  }

  /** A permit to read any allowed folder tells what the gate would reveal in all of them. */
  async sight(): Promise<PathPermit | undefined> {
    for (const path of (await this.#scope.effectiveGrant()).folders) {
      const needs = { switches: [], paths: { folder: { path, access: "read" } } } as const;
      const verdict = await this.#scope.gate.admit(this.#work, needs, () => false);
      if (verdict.kind === "allow") return verdict.paths["folder"];
    }
    return undefined;
  }

  /** Resolves once the call is to be decided again, or has been ended. Throws `Refused` with the owner's word. */
  async wait(use: Use): Promise<void> {
    const { clock } = this.#scope.ports;
    this.#giveUpAt ??= clock.elapsed() + PATIENCE_MS;
    const waited = await this.#scope.asking.wait(use, this.#giveUpAt - clock.elapsed(), this.#work.signal);
    if (waited.kind === "withdrawn") this.#work.end(`Its request to the owner ended unanswered. ${waited.why}`);
    if (waited.kind === "denied")
      throw new Refused(
        waited.reason === undefined
          ? "The owner denied it. Ask them before trying this, or another way to do it."
          : `The owner denied it, and said: ${waited.reason}`,
      );
    if (waited.kind === "undecided")
      throw new Refused(
        `The owner has not decided yet, so nothing was done. They can answer with \`intentic-host approve ` +
          `${waited.id}\` until ${new Date(waited.until).toISOString()}. Repeat the same call, with the same ` +
          `arguments: it waits again, and within ${OPEN_MS / 60_000} minutes of an approval it goes through once.`,
      );
  }

  /** A command is read whatever the grant is now, since it may be decided again under another. */
  async #needs(): Promise<Needs> {
    const needs = needsOf(this.#tool, this.#args);
    const command = this.#tool.command?.(this.#args);
    if (command === undefined || !mayDestroy(command)) return needs;
    const { machine, shell } = this.#scope.ports;
    return { ...needs, destroys: await destructionIn(command, dialectOf(machine.platform, shell.name)) };
  }

  async #isExempt({ switches }: Needs): Promise<boolean> {
    const [tool, args] = [this.#tool, this.#args];
    if (tool.continues?.(args)) return true;
    if (tool.effect === "read" || tool.harmless?.(args)) return switches.every((name) => ACTING.includes(name));
    const { gate, ports } = this.#scope;
    const { allowCommands } = gate.policy.limits;
    const command = tool.command?.(args);
    if (command === undefined || allowCommands.length === 0) return false;
    return (await import("../shell-syntax/rules.js")).isCoveredBy(command, allowCommands, ports.shell.name);
  }

  /** Looking needs no answer, as for a tool that only reads. What it goes on to authorize still does. */
  async #foresee(needs: Needs, callWith: (permits: Permits) => ToolCall): Promise<readonly Fact[]> {
    const { gate, asking } = this.#scope;
    const isAsked = gate.policy.limits.ask.some((name) =>
      needs.switches.some((one) => one === name && !asking.covers(one)),
    );
    if (!this.#tool.foresee || !isAsked) return [];
    const verdict = await gate.admit(this.#work, needs, () => true);
    return verdict.kind === "allow" ? this.#tool.foresee(this.#args, callWith(verdict)) : [];
  }

  #useOf({ switches, admission }: Unanswered): Use {
    const { needs, targets, confinement } = admission;
    const names = Object.keys(needs.paths).map((name) => PLACE_NAMES[name] ?? name);
    const places = targets.map(({ real }, index): Fact => [names[index] ?? "path", real]);
    if (targets.some(({ access }) => access === "run")) places.push(["confined", confinement ? "yes" : "no"]);
    const running = this.#scope.gate.works.flatMap(({ listing }) => listing?.entry ?? []);
    const given = Object.entries(this.#args)
      .flatMap(([name, value]) => factsOf(name, value))
      .filter(([name, value]) => !places.some(([as, real]) => as === (PLACE_NAMES[name] ?? name) && real === value))
      .map(([name, value]): Fact => [names.includes(name) || name === "cwd" ? `${name} as given` : name, value]);
    // A switch or a number can change what a long text means, so those come before it.
    const isLong = ([, value]: Fact): boolean => value.length > 200 || value.includes("\n");
    const ordered = given.some(([name]) => name.includes("."))
      ? [...given.filter(([name]) => !name.includes(".")), ...given.filter(([name]) => name.includes("."))]
      : [...given.filter((fact) => !isLong(fact)), ...given.filter(isLong)];
    const facts = [...places, ...(this.#tool.actsOn?.(this.#args, running) ?? []), ...ordered, ...this.#foreseen];
    const { args, subject } = this.#record;
    return {
      tool: this.#tool.name,
      facts: facts.length > 0 ? facts : [["does", this.#tool.title]],
      switches,
      audited: { ...abridged(args), askedBy: subject.call },
      admission,
    };
  }
}
