import type { FlowFrame, Session } from "../../ports/session.js";
import { isRecord } from "../common/records.js";
import { quote } from "../common/text.js";

const OPS = ["start", "stop", "restart", "prepare", "update", "rebuild", "rollback", "remove", "logs"];
const MAX_NAMED = 5;

/** The tool call that a flow stands for, or what is wrong with it. */
function toolCallFor(input: unknown): { name: string; args: Record<string, unknown> } | string {
  const { op, slug, hash, ...more } = isRecord(input) ? input : {};
  if (typeof op !== "string")
    return `The flow was not run: its input must be {op, slug, hash?}, where op is one of ${OPS.join(", ")}.`;
  if (!OPS.includes(op))
    return (
      `This version of intentic-host has no flow ${quote(op)}. It has ${OPS.join(", ")}; ` +
      "a newer version may have more."
    );
  const unknown = Object.keys(more)
    .filter((name) => (more[name] ?? "") !== "")
    .slice(0, MAX_NAMED);
  if (unknown.length > 0)
    return (
      `The flow was not run: this version of intentic-host does not know ${unknown.map(quote).join(", ")}, ` +
      `and without that the ${op} might do something other than was asked. It takes op, slug and hash` +
      `${op === "rollback" ? ", and rolls back only to the previous version" : ""}.`
    );
  if (op === "logs" || op === "remove")
    return { name: op === "logs" ? "sandbox_logs" : "remove_sandbox", args: { slug } };
  return op === "start" || op === "stop" || op === "restart"
    ? { name: "manage_sandbox", args: { op, slug } }
    : { name: "swap_sandbox", args: { op, slug, hash } };
}

/**
 * A flow is a tool call that someone watches. `left` ends only the watching:
 * changing the sandbox that asked drops its socket.
 */
export async function* streamFlow(
  session: Session,
  input: unknown,
  left: AbortSignal | undefined,
): AsyncGenerator<FlowFrame, void, void> {
  const call = toolCallFor(input);
  if (typeof call === "string") {
    session.reportMalformed("flow", call);
    yield { kind: "error", message: call };
    return;
  }
  let watch!: (lines: AsyncIterable<string>) => void;
  const published = new Promise<AsyncIterable<string>>((resolve) => (watch = resolve));
  const answered = session.callTool(call.name, call.args, { door: "flow", watch });
  for await (const text of await Promise.race([published, answered.then((): string[] => [])])) {
    if (left?.aborted) return;
    yield { kind: "line", text };
  }
  const {
    content: [first],
    isError,
  } = await answered;
  yield { kind: isError ? "error" : "result", message: first?.type === "text" ? first.text : "" };
}
