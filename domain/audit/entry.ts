import type { AuditEntry, Outcome } from "../../ports/audit.js";
import type { ToolPorts } from "../../ports/ports.js";
import { headOf, shorten } from "../common/text.js";
import { isoTime } from "../common/time.js";
import { isRecord } from "../common/records.js";
import { maskSecrets } from "./secrets.js";

/** `text` is kept, with secrets masked; `length` keeps only the size. */
export type Auditing = "text" | "length";

/** Above the longest command that any tool accepts, so that a command which ran is always whole. */
export const MAX_AUDITED_CHARS = 1_100_000;
const MAX_UNRUN_CHARS = 4000;
const MAX_UNDECLARED_ARGUMENTS = 20;
const MIN_WITHHELD_CHARS = 4;
const MAX_DETAIL_CHARS = 1000;

function auditValue(value: unknown, how: Auditing | undefined): unknown {
  if (value === null || value === undefined) return value;
  if (how === "text" && (typeof value === "number" || typeof value === "boolean")) return value;
  const asText =
    typeof value === "string"
      ? value
      : JSON.stringify(value, (_key, inner: unknown) => (typeof inner === "bigint" ? String(inner) : inner));
  return how === "text" && asText.length <= MAX_AUDITED_CHARS ? maskSecrets(asText) : `[${asText.length} characters]`;
}

/** Every declared argument is kept. Any other makes the call malformed and could hold anything, so it is a length. */
export function auditArguments(args: unknown, auditing: Readonly<Record<string, Auditing>>): Record<string, unknown> {
  if (!isRecord(args)) return {};
  const entries = Object.entries(args);
  const declared = entries.filter(([name]) => Object.hasOwn(auditing, name));
  const others = entries.filter(([name]) => !Object.hasOwn(auditing, name)).slice(0, MAX_UNDECLARED_ARGUMENTS);
  return Object.fromEntries([
    ...declared.map(([name, value]) => [name, auditValue(value, auditing[name])]),
    ...others.map(([name, value]) => [maskSecrets(shorten(name, 64)), auditValue(value, "length")]),
  ]);
}

function textsIn(value: unknown): string[] {
  if (typeof value === "string") return [value.trim()];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(textsIn) : [];
}

/** An error from a library or a page may repeat what was typed. */
export function withoutTypedText(
  detail: string,
  args: Record<string, unknown>,
  auditing: Readonly<Record<string, Auditing>>,
): string {
  return Object.entries(args)
    .flatMap(([name, value]) => (auditing[name] === "length" ? textsIn(value) : []))
    .filter((typed) => typed.length >= MIN_WITHHELD_CHARS)
    .reduce((rest, typed) => rest.replaceAll(typed, `[${typed.length} characters]`), detail);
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
  // Masked before it is cut to size, since half of a quoted secret is no longer recognised.
  const [firstLine = ""] = headOf(detail, 10 * MAX_DETAIL_CHARS).split("\n", 1);
  const shown = shorten(maskSecrets(firstLine), MAX_DETAIL_CHARS);
  audit.record({ at: isoTime(clock), ...subject, ok: outcome === "ok", outcome, detail: shown });
}
