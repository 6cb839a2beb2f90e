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

/** The arguments as the model meant them, whatever its client did to them. */
export function meantArguments(tool: Tool, given: unknown): unknown {
  const shape = shapes.get(tool) ?? (z.toJSONSchema(tool.input, { io: "input" }) as Shape);
  shapes.set(tool, shape);
  const args = undress(given, shape) ?? {};
  return Array.isArray(args) && args.length === 0 ? {} : args;
}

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
  const valid = Object.entries<z.ZodType>(tool.input.shape).map(([name, schema]) =>
    schema.safeParse(undefined).success ? `${name} (optional)` : name,
  );
  return `${tool.name} was not run: ${problems}. It takes ${valid.length > 0 ? valid.join(", ") : "no arguments"}.`;
}
