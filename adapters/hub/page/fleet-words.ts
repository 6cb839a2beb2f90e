import { labelOf } from "../../protocol/labels.js";
import type { FlowView, Sandbox } from "../api/fleet-api.js";
import type { ComputerView } from "../api/owner-api.js";
import type { Question } from "./dom.js";

const NAMES: Record<string, string> = { rollback: "Roll back" };
const TOOLS: Record<string, string> = {
  start: "manage_sandbox",
  stop: "manage_sandbox",
  restart: "manage_sandbox",
  logs: "sandbox_logs",
  remove: "remove_sandbox",
};
const RISKS_FALLBACK = ["remove", "rebuild", "rollback"];

export const INTERRUPTED = "An update was interrupted, and the old container is kept. Update restores it.";

export const titleOf = (op: string, slug: string): string =>
  `${NAMES[op] ?? op.charAt(0).toUpperCase() + op.slice(1)} ${slug}`;

export function ago(ms: number): string {
  const minutes = Math.floor(ms / 60_000);
  if (minutes < 1) return ms < 10_000 ? "just now" : `${Math.floor(ms / 10_000) * 10} s ago`;
  return minutes < 120 ? `${minutes} min ago` : `${Math.floor(minutes / 60)} h ago`;
}

/** Why the computer would refuse this op on any sandbox. The computer still decides; this only spares a refusal. */
export function whyForbidden(op: string, computer: ComputerView): string | undefined {
  const { state, paused, limits, switches, effectiveSwitches } = computer;
  if (state !== "online") return "The computer is offline.";
  if (paused) return "The computer's owner has paused it.";
  if (limits?.damaged !== undefined) return "The computer's limits file is damaged, so it refuses everything.";
  const needed = op === "remove" ? "sandboxRemove" : "sandboxes";
  const holding = effectiveSwitches ?? switches;
  if (holding[needed] === "on" || (op === "logs" && holding.shell === "on")) return undefined;
  const label = `“${labelOf(needed)}”`;
  if (limits?.deny.includes(needed)) return `The computer's owner has denied ${label}.`;
  return switches[needed] === "on" ? `The computer's owner has not approved ${label}.` : `${label} is off.`;
}

/** Why this sandbox can't take this op now. `busy` is the op of its running change. */
export function whyNotNow(op: string, { slug, interrupted, fallback }: Sandbox, busy?: string): string | undefined {
  // Older agents list it as if it were a sandbox.
  if (slug.endsWith(".previous") && op !== "logs") return "This is the old container that an update falls back on.";
  if (busy !== undefined)
    return op === "logs" ? undefined : `Busy until its ${busy === "remove" ? "removal" : busy} ends.`;
  if (interrupted === undefined || op === "update") return undefined;
  return fallback === "only" || RISKS_FALLBACK.includes(op) ? INTERRUPTED : undefined;
}

/** The computer says which calls wait for its owner, but not which flows they are. */
export function awaitsOwner({ op, slug, count }: FlowView, { state, approvals }: ComputerView): boolean {
  const tool = TOOLS[op] ?? "swap_sandbox";
  const fits = (approvals ?? []).some((waiting) => waiting.tool === tool && waiting.summary.includes(slug));
  return state === "online" && count === 0 && fits;
}

export function questionFor(op: string, slug: string, computer: string): Question | undefined {
  const consequence = {
    remove: `This deletes the sandbox from ${computer}. It cannot be undone from here.`,
    rollback: "The sandbox is replaced by its previous version, which cuts off whatever is running in it.",
    rebuild: "The sandbox is rebuilt from the overlay with this hash.",
  }[op];
  if (consequence === undefined) return undefined;
  return { question: `${titleOf(op, slug)}?`, consequence, yes: titleOf(op, "").trim(), needsHash: op === "rebuild" };
}
