import * as z from "zod";
import { MAX_AUDITED_CHARS } from "../audit/entry.js";
import { isRecord } from "../common/records.js";
import { quote, shorten } from "../common/text.js";
import type { Tool } from "./tool.js";
import { type Shape, undress } from "./undress.js";

const MAX_PROBLEMS = 5;

function describeIssue(issue: z.core.$ZodIssue, args: Record<string, unknown>): string {
  const where = issue.path.join(".");
  if (issue.code === "unrecognized_keys")
    return `unknown argument ${issue.keys.slice(0, MAX_PROBLEMS).map(quote).join(", ")}${where && ` in ${where}`}`;
  if (issue.path.length === 1 && args[where] === undefined) return `${where} is missing`;
  return where === "" ? issue.message : `${where}: ${shorten(issue.message, 300)}`;
}

const shapes = new WeakMap<Tool, Shape>();

/** The arguments as the model meant them, whatever its client did to them, and why if their spelling is unclear. */
export function meantArguments(tool: Tool, given: unknown): { meant: unknown; unclear?: string } {
  const { input, spellings } = tool;
  const shape = shapes.get(tool) ?? (z.toJSONSchema(input.extend(spellings?.shape ?? {}), { io: "input" }) as Shape);
  shapes.set(tool, shape);
  const args = undress(given, shape) ?? {};
  if (!spellings || !isRecord(args)) return { meant: Array.isArray(args) && args.length === 0 ? {} : args };
  const own = spellings.toOwn(args);
  if (typeof own === "string") return { meant: args, unclear: `${tool.name} was not run: ${own}.` };
  return { meant: own === args ? args : undress(own, shape) };
}

export const listedInput = ({ input, unlisted }: Tool): z.ZodObject =>
  unlisted
    ? z.strictObject(Object.fromEntries(Object.entries(input.shape).filter(([name]) => !unlisted.includes(name))))
    : input;

/** The parsed arguments, or a sentence on what is wrong with them that names the valid ones. */
export function parseArguments(tool: Tool, args: unknown): Record<string, unknown> | string {
  let problems = "the arguments must be a JSON object";
  if (isRecord(args)) {
    const parsed = tool.input.safeParse(args);
    const unrecordable = Object.entries(args).find(
      ([name, value]) => tool.audit[name] === "text" && typeof value === "string" && value.length > MAX_AUDITED_CHARS,
    );
    if (parsed.success && !unrecordable) return parsed.data;
    problems = parsed.success
      ? `${unrecordable?.[0]} is over ${MAX_AUDITED_CHARS} characters`
      : parsed.error.issues
          .slice(0, MAX_PROBLEMS)
          .map((issue) => describeIssue(issue, args))
          .join("; ");
  }
  const valid = Object.entries<z.ZodType>(listedInput(tool).shape).map(([name, schema]) =>
    schema.safeParse(undefined).success ? `${name} (optional)` : name,
  );
  return `${tool.name} was not run: ${problems}. It takes ${valid.length > 0 ? valid.join(", ") : "no arguments"}.`;
}
