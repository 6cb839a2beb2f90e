import type { AuditEntry, Outcome } from "../../ports/audit.js";
import type { ToolPorts } from "../../ports/ports.js";
import { headOf, shorten } from "../common/text.js";
import { isoTime } from "../common/time.js";
import { isRecord } from "../common/records.js";
import { maskSecrets } from "./secrets.js";

/** `text` is kept, with secrets masked; `length` keeps only the size. */
export type Auditing = "text" | "length";

/** Above the longest command that any tool accepts, so that a command which ran is always whole. */
const MAX_AUDITED_CHARS = 1_100_000;
const MAX_UNRUN_CHARS = 4000;
const MAX_AUDITED_ARGUMENTS = 20;
const MAX_DETAIL_CHARS = 1000;

function auditValue(value: unknown, how: Auditing | undefined): unknown {
  if (typeof value === "number" || typeof value === "boolean" || value === null || value === undefined) return value;
  const asText =
    typeof value === "string"
      ? value
      : JSON.stringify(value, (_key, inner: unknown) => (typeof inner === "bigint" ? String(inner) : inner));
  return how === "text" && asText.length <= MAX_AUDITED_CHARS ? maskSecrets(asText) : `[${asText.length} characters]`;
}

/** An argument that the tool does not declare could hold anything, so only its length is kept. */
export function auditArguments(args: unknown, auditing: Readonly<Record<string, Auditing>>): Record<string, unknown> {
  if (!isRecord(args)) return {};
  const entries = Object.entries(args).slice(0, MAX_AUDITED_ARGUMENTS);
  return Object.fromEntries(entries.map(([name, value]) => [shorten(name, 64), auditValue(value, auditing[name])]));
}

/** A call that never ran keeps only the start of a long argument, or refused calls could fill the disk. */
export function abridged(args: Record<string, unknown>): Record<string, unknown> {
  const cut = (value: unknown): unknown =>
    typeof value === "string" && value.length > MAX_UNRUN_CHARS
      ? `${headOf(value, MAX_UNRUN_CHARS)}… [${value.length} characters]`
      : value;
  return Object.fromEntries(Object.entries(args).map(([name, value]) => [name, cut(value)]));
}

/** The detail of a call that gave none. Readers of the stock agent's lines look only there. */
export function mainArgument({ command, path, url, target, slug }: Record<string, unknown>): string {
  const main = command ?? path ?? url ?? target ?? slug;
  return typeof main === "string" ? main : "";
}

type Subject = Omit<AuditEntry, "at" | "ok" | "outcome" | "detail">;

/** Records how a call or an event turned out. Only the first line of `detail` is kept. */
export function recordOutcome(
  { audit, clock }: Pick<ToolPorts, "audit" | "clock">,
  subject: Subject,
  outcome: Outcome,
  detail: string,
): void {
  const [firstLine = ""] = shorten(detail, MAX_DETAIL_CHARS).split("\n", 1);
  audit.record({ at: isoTime(clock), ...subject, ok: outcome === "ok", outcome, detail: maskSecrets(firstLine) });
}
