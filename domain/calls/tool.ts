import type * as z from "zod";
import type { Door } from "../../ports/audit.js";
import type { Machine } from "../../ports/machine.js";
import type { ToolPorts } from "../../ports/ports.js";
import type { Content } from "../../ports/session.js";
import type { Granted, PathPermit } from "../../ports/permit.js";
import type { CommandTree, RunningEntry } from "../../ports/running.js";
import type { Fact } from "../asking/shown.js";
import type { Auditing } from "../audit/entry.js";
import type { ChangeWatch } from "../checkpoints/watch.js";
import type { AnyOf, GrantedBy, Needs, PathNeeds, Permits } from "../grant/needs.js";
import type { EffectiveGrant } from "../grant/effective-grant.js";
import type { HostContext, LinkContext } from "./resources.js";

export interface Answer {
  readonly content: readonly Content[];
  readonly isError?: boolean;
  /** The call's signal cut it short. */
  readonly ended?: boolean;
  readonly exitCode?: number;
  /** A few words for the audit log. Never file contents or typed text. */
  readonly detail?: string;
  /** A program reads it, so it is not cut to a model's size. The tool sets its own limit. */
  readonly whole?: boolean;
  /** It only carried a piece of what is already on record, so it needs no line of its own. */
  readonly onRecord?: boolean;
  /** Real paths that it read below its own, as far as its permit reveals them. */
  readonly reached?: readonly string[];
}

export const text = (value: string): Content => ({ type: "text", text: value });

/** What `intentic-host ps` says of some work, besides what the call knows. */
export interface Shown extends Pick<RunningEntry, "kind" | "name"> {
  /** The call's own by default. */
  readonly command?: string;
  readonly tree?: CommandTree | undefined;
}

/** Work that outlives its call. Its signal fires when the grant no longer covers it, or the link closes. */
export interface Hold {
  readonly signal: AbortSignal;
  /** Lets the owner see and stop it. */
  show(what: Shown): void;
  /** Its shell has exited: from now on it is shown only while something of the tree runs. */
  showRemains(tree: CommandTree | undefined): void;
  /** Ends those remains, and has the model told if there were any. */
  endRemains(why: string): Promise<void>;
  /** Call once the work has really stopped: `pause` and an orderly stop wait for it. */
  release(): void;
}

type NoPaths = Record<never, never>;

/** One allowed call, as its handler sees it. `G` is what its permits name. */
export interface ToolCall<G extends Granted = Granted, P extends PathNeeds = NoPaths> extends Permits<G, P> {
  /** The `call` of its audit lines. */
  readonly id: string;
  readonly door: Door;
  /** The tool's `readByProgram` holds: the handler cuts and alters nothing, and fails where it would have to. */
  readonly whole: boolean;
  /** Its arguments as they came, before they were read as meant. */
  readonly givenArgs: unknown;
  /** Its models are taught to use revisions and frames, which cost the others tokens for nothing. */
  readonly isNewerSandbox: boolean;
  /** Its arguments as the audit log shows them. */
  readonly auditedArgs: Readonly<Record<string, unknown>>;
  readonly ports: ToolPorts;
  /** Fires on a cancel, a narrower grant, a pause, a stop or the deadline. Its reason is an `Ended` that says which. */
  readonly signal: AbortSignal;
  /** Asks the gate for more, or rejects with `Refused`. What it allows is decided again with the rest. */
  authorize<const S extends AnyOf, const More extends PathNeeds, const U extends boolean = false>(
    needs: Needs<S, U, More>,
  ): Promise<Permits<GrantedBy<S, U>, More>>;
  /** Tells what the gate would let be read, and puts no path on record. Undefined if nothing would. */
  sight(): Promise<PathPermit | undefined>;
  /** Puts text that a job takes as commands on record, masked. Throws `Refused` if it can't be recorded. */
  recordInput(text: string): void;
  /** Lets the owner see and stop this call. */
  show(what: Shown): void;
  /** Keeps what a finished command may have left in the background under the grant, and in the owner's sight. */
  keepLeftovers(tree: CommandTree): void;
  /** A `spare` hold only gets ready for a later call, and also ends when the owner starts asking about those. */
  hold(kind?: "spare"): Hold;
  /** Puts a yes-or-no question to the owner. It may be used after the call has been answered. */
  askOwner: LinkContext["askOwner"];
  /** Takes over the checkpoint of a command that goes on after its call. */
  keepWatching(): ChangeWatch;
  effectiveGrant(): Promise<EffectiveGrant>;
  /** Hands the call's lines to the door, if someone is watching. */
  publish(lines: AsyncIterable<string>): void;
  /** The link's one instance of what `create` makes. If it has `close`, that is awaited when the link closes. */
  perLink<T extends object>(create: (context: LinkContext) => T): T;
  /** The same, shared by all links. */
  perHost<T extends object>(create: (context: HostContext) => T): T;
}

/** With cases, the key is the wording: `{ "to read": ["screen"] }`. */
export interface CaseRule<Args> {
  readonly cases: Readonly<Record<string, AnyOf>>;
  pick(args: Args): string;
}

/** Other ways to give the same arguments. They are rewritten before anything records, decides or shows the call. */
export interface Spellings {
  /** The further names, so that they too are freed of what a client did to them. */
  readonly shape?: z.ZodRawShape;
  /** The arguments in the tool's own spelling, or what is wrong with them. */
  toOwn(args: Record<string, unknown>): Record<string, unknown> | string;
}

type ListsIn<Rule> = Extract<Rule extends { readonly cases: infer Cases } ? Cases[keyof Cases] : Rule, AnyOf>;

export interface Tool<
  Input extends z.ZodObject = z.ZodObject,
  Rule = AnyOf | CaseRule<z.output<Input>>,
  U extends boolean = boolean,
  P extends PathNeeds = PathNeeds,
  G extends Granted = Granted,
> {
  readonly name: string;
  /** A name that newer sandboxes teach. It is not listed, and the call goes on under `name`. */
  readonly alias?: string;
  readonly title: string;
  /** The permission wording is added from `switches`. */
  readonly description: string;
  /**
   * `change` adds or alters without losing anything; `destroy` may lose something. Both are audited before they start.
   */
  readonly effect: "read" | "change" | "destroy";
  /** A `z.strictObject`, so that an unknown argument is refused. */
  readonly input: Input;
  /** Arguments that newer sandboxes teach their models, and that the list therefore leaves out. */
  readonly unlisted?: readonly (keyof z.output<Input> & string)[];
  readonly spellings?: Spellings;
  readonly audit: { readonly [Name in keyof z.output<Input>]-?: Auditing };
  readonly switches: Rule;
  paths?(args: z.output<Input>): P;
  readonly unconfined?: U;
  readonly evenWhenPaused?: boolean;
  /** These arguments only read, or only stop work, so the call runs even when the audit log can't be written. */
  harmless?(args: z.output<Input>): boolean;
  /**
   * These arguments carry on what an earlier call announced and the owner agreed to, so neither is done again.
   * The handler must refuse them if there was no such call.
   */
  continues?(args: z.output<Input>): boolean;
  /** The shell command that is all the call runs. `--allow-command` may let it through unasked. */
  command?(args: z.output<Input>): string;
  /** What the call acts on, where its arguments don't say. The owner is shown it, and approves it for that alone. */
  actsOn?(args: z.output<Input>, running: readonly RunningEntry[]): readonly Fact[];
  /** The same, where it takes a look at the machine. It runs before the owner is asked, so it must only read. */
  foresee?(args: z.output<Input>, call: ToolCall<G, P>): Promise<readonly Fact[]>;
  /** A sandbox's own code makes this call, so the answer is whole or an error. */
  readByProgram?(args: z.output<Input>, machine: Machine): boolean;
  /** When the call's signal fires, if nothing else ended it. 60 s by default. */
  deadlineMs?(args: z.output<Input>): number;
  /** Throw a `Failure` for what the model should read as an error. */
  run(args: z.output<Input>, call: ToolCall<G, P>): Promise<Answer | string>;
}

/** The handler's permits name only what the tool declares, so a tool that declares too little does not compile. */
export function defineTool<
  Input extends z.ZodObject,
  const Rule extends AnyOf | CaseRule<z.output<Input>>,
  const U extends boolean = false,
  const P extends PathNeeds = NoPaths,
>(tool: Tool<Input, Rule, U, P, NoInfer<GrantedBy<ListsIn<Rule>, U>>>): Tool {
  return tool as unknown as Tool;
}

function isGranted<G extends Granted>(call: ToolCall, name: G): call is ToolCall<G> {
  return call.permit.granted.every((granted) => granted === name);
}

/** For a tool with cases: its call, as the case that needs this switch. */
export function inCase<G extends Granted, N extends G>(call: ToolCall<G>, name: N): ToolCall<N> {
  const wide: ToolCall = call;
  if (isGranted(wide, name)) return wide;
  throw new Error(`The call was not decided as one that needs ${name}.`);
}

export function needsOf(tool: Tool, args: Record<string, unknown>): Needs {
  const { switches: rule, unconfined, evenWhenPaused } = tool;
  const switches = "cases" in rule ? rule.cases[rule.pick(args)] : rule;
  if (!switches) throw new Error(`${tool.name} picked a case that it does not declare.`);
  return { switches, paths: tool.paths?.(args) ?? {}, unconfined, evenWhenPaused };
}
