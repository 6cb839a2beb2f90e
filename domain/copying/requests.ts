import * as z from "zod";
import { CARRIES, type CopyPort, isPlainName } from "../../ports/copying.js";
import { Failure } from "../../ports/failure.js";
import type { ToolPorts } from "../../ports/ports.js";
import { type Answer, text } from "../calls/tool.js";
import { joinPath } from "../paths/names.js";
import type { PathRules } from "../paths/path-rules.js";

const name = z.string().max(8192);
const amount = z.int().min(0);
const mode = z.int().min(0).max(0o777);
const some = <T extends z.ZodType>(item: T): z.ZodArray<T> => z.array(item).max(CARRIES.entries);
const part = { name, offset: amount, length: amount };
const fits = (parts: readonly { length: number }[]): boolean =>
  parts.reduce((total, { length }) => total + length, 0) <= CARRIES.bytes;

export const downloadRequest = z.discriminatedUnion("step", [
  z.object({ step: z.literal("look") }),
  z.object({ step: z.literal("list"), after: name.optional() }),
  z.object({ step: z.literal("sums"), files: some(z.object({ name, size: amount.optional() })) }),
  z.object({ step: z.literal("read"), parts: some(z.object({ ...part, stamp: z.string() })).refine(fits) }),
]);

const entry = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("folder"), name, mode }),
  z.object({ kind: z.literal("link"), name, target: name }),
  z.object({ kind: z.literal("file"), name, mode, size: amount, stamp: z.string().default("") }),
]);

export const uploadRequest = z.discriminatedUnion("step", [
  z.object({ step: z.literal("plan"), entries: some(entry) }),
  z.object({ step: z.literal("put"), parts: some(z.object({ ...part, hash: z.string() })).refine(fits) }),
  z.object({ step: z.literal("end") }),
]);

export function parseRequest<T>(schema: z.ZodType<T>, request: string): T {
  try {
    return schema.parse(JSON.parse(request));
  } catch {
    throw new Failure(
      "That request is not understood. Run `intentic-host cp` in the sandbox, at this computer's version, " +
        "instead of calling this tool.",
    );
  }
}

export function copyPortOf({ copying }: ToolPorts): Promise<CopyPort> {
  if (!copying) throw new Failure("This computer's agent was built without copying.");
  return copying();
}

/** Undefined for a name that could lead out of the top. */
export function pathBelow(rules: PathRules, top: string, below: string): string | undefined {
  if (!isPlainName(below, rules.separator === "\\")) return undefined;
  return below === "" ? top : joinPath(rules, top, below.replaceAll("/", rules.separator));
}

/** Content is a part of its own, so that it is not escaped and parsed twice. */
export const reply = (value: object, rest: Omit<Answer, "content">, data?: string): Answer => ({
  content: [text(JSON.stringify(value)), ...(data ? [text(data)] : [])],
  whole: true,
  ...rest,
});
