import type * as z from "zod";
import type { Door } from "../../ports/audit.js";
import type { ToolPorts } from "../../ports/ports.js";
import type { Content } from "../../ports/session.js";
import type { Switch } from "../../ports/switches.js";
import type { Auditing } from "../audit/entry.js";
import type { Needs, PathNeeds } from "../grant/decide.js";
import type { Permits } from "../grant/gate.js";
import type { Refusal } from "../grant/refusal.js";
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
}

export const text = (value: string): Content => ({ type: "text", text: value });

/** Work that outlives its call. Its signal fires when the grant no longer covers it, or the link closes. */
export interface Hold {
  readonly signal: AbortSignal;
  /** Call once the work has really stopped: `pause` and an orderly stop wait for it. */
  release(): void;
}

/** One allowed call, as its handler sees it. */
export interface ToolCall<P extends PathNeeds = PathNeeds> extends Permits<P> {
  /** The `call` of its audit lines. */
  readonly id: string;
  readonly door: Door;
  /** Its arguments as the audit log shows them. */
  readonly auditedArgs: Readonly<Record<string, unknown>>;
  readonly ports: ToolPorts;
  /** Fires on a cancel, a narrower grant, a pause, a stop or the deadline. Its reason is an `Ended` that says which. */
  readonly signal: AbortSignal;
  /** Asks the gate for more, for needs that only show while running. What it allows is re-decided with the rest. */
  authorize<More extends PathNeeds>(needs: Needs<More>): Promise<Permits<More> | Refusal>;
  hold(): Hold;
  effectiveGrant(): Promise<EffectiveGrant>;
  /** Hands the call's lines to the door, if someone is watching. */
  publish(lines: AsyncIterable<string>): void;
  /** The link's one instance of what `create` makes. If it has `close`, that is awaited when the link closes. */
  perLink<T extends object>(create: (context: LinkContext) => T): T;
  /** The same, shared by all links. */
  perHost<T extends object>(create: (context: HostContext) => T): T;
}

/** Any one of the listed switches is enough. With cases, the key is the wording: `{ "to read": ["screen"] }`. */
type SwitchRule<Args> =
  | readonly Switch[]
  | { readonly cases: Readonly<Record<string, readonly Switch[]>>; pick(args: Args): string };

export interface Tool<Input extends z.ZodObject = z.ZodObject, P extends PathNeeds = PathNeeds> {
  readonly name: string;
  readonly title: string;
  /** The permission wording is added from `switches`. */
  readonly description: string;
  /** `change` adds or alters without losing anything; `destroy` may lose something. Both are audited before they start. */
  readonly effect: "read" | "change" | "destroy";
  /** A `z.strictObject`, so that an unknown argument is refused. */
  readonly input: Input;
  readonly audit: { readonly [Name in keyof z.output<Input>]-?: Auditing };
  readonly switches: SwitchRule<z.output<Input>>;
  paths?(args: z.output<Input>): P;
  readonly unconfined?: boolean;
  readonly evenWhenPaused?: boolean;
  /** When the call's signal fires, if nothing else ended it. 60 s by default. */
  deadlineMs?(args: z.output<Input>): number;
  /** Throw a `Failure` for what the model should read as an error. */
  run(args: z.output<Input>, call: ToolCall<P>): Promise<Answer | Refusal | string>;
}

export function defineTool<Input extends z.ZodObject, const P extends PathNeeds = Record<never, never>>(
  tool: Tool<Input, P>,
): Tool {
  return tool as unknown as Tool;
}

export function needsOf(tool: Tool, args: Record<string, unknown>): Needs {
  const { switches: rule, unconfined, evenWhenPaused } = tool;
  const switches = "cases" in rule ? rule.cases[rule.pick(args)] : rule;
  if (!switches) throw new Error(`${tool.name} picked a case that it does not declare.`);
  return { switches, paths: tool.paths?.(args) ?? {}, unconfined, evenWhenPaused };
}
