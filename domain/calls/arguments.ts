import type * as z from "zod";
import { isRecord } from "../common/records.js";
import { quote, shorten } from "../common/text.js";
import type { Tool } from "./tool.js";

const MAX_PROBLEMS = 5;

function describeIssue(issue: z.core.$ZodIssue, args: Record<string, unknown>): string {
  const where = issue.path.join(".");
  if (issue.code === "unrecognized_keys")
    return `unknown argument ${issue.keys.slice(0, MAX_PROBLEMS).map(quote).join(", ")}${where && ` in ${where}`}`;
  if (issue.path.length === 1 && args[where] === undefined) return `${where} is missing`;
  return where === "" ? issue.message : `${where}: ${shorten(issue.message, 300)}`;
}

/**
 * Some clients send every value as a string. One that spells the number, boolean, array or object due is read as that.
 */
function unquoted(args: Record<string, unknown>, issues: readonly z.core.$ZodIssue[]): Record<string, unknown> {
  const entries = issues.flatMap(({ code, path }): [string, unknown][] => {
    const name = path.join(".");
    const value = args[name];
    try {
      return code === "invalid_type" && typeof value === "string" ? [[name, JSON.parse(value)]] : [];
    } catch {
      return [];
    }
  });
  return Object.fromEntries(entries);
}

/** The parsed arguments, or a sentence on what is wrong with them that names the valid ones. */
export function parseArguments(tool: Tool, given: unknown): Record<string, unknown> | string {
  const args = given ?? {};
  let problems = "the arguments must be a JSON object";
  if (isRecord(args)) {
    // Many models send null for an optional argument that they don't use.
    const present = Object.fromEntries(Object.entries(args).filter(([, value]) => value !== null));
    const first = tool.input.safeParse(present);
    const parsed = first.success
      ? first
      : tool.input.safeParse({ ...present, ...unquoted(present, first.error.issues) });
    if (parsed.success) return parsed.data;
    problems = parsed.error.issues
      .slice(0, MAX_PROBLEMS)
      .map((issue) => describeIssue(issue, present))
      .join("; ");
  }
  const valid = Object.entries<z.ZodType>(tool.input.shape).map(([name, schema]) =>
    schema.safeParse(undefined).success ? `${name} (optional)` : name,
  );
  return `${tool.name} was not run: ${problems}. It takes ${valid.length > 0 ? valid.join(", ") : "no arguments"}.`;
}
