import type { Container } from "../../ports/docker.js";
import type { Change } from "../../ports/flow-book.js";
import type { ToolCall } from "../calls/tool.js";
import { createFlowRegistry } from "./registry.js";

export const PREFIX = "intentic-sandbox-";
/** During a swap, `ic` keeps the old container under its name with this ending. */
export const FALLBACK = ".previous";
const TUNNEL = "tunnel-";
const SWAPS: readonly Change["op"][] = ["update", "rebuild", "rollback"];

/** A row of `list_sandboxes`. */
export interface SandboxRow {
  readonly slug: string;
  readonly container: string;
  readonly running: boolean;
  readonly image: string;
  readonly tunnelRunning?: boolean;
  /** Says that an update was interrupted, and what to do. The answer must be the array alone, so it goes here. */
  readonly interrupted?: string;
}

export interface Sandbox extends SandboxRow {
  /** Whether a fallback stands beside its container, or is all that there is. */
  readonly fallback?: "beside" | "only";
}

export type Listing = Pick<
  ToolCall<"sandboxes" | "sandboxRemove" | "shell">,
  "ports" | "permit" | "signal" | "perHost"
>;

export const tunnelOf = (slug: string): string => PREFIX + TUNNEL + slug;

function sandboxesAmong(containers: readonly Container[]): Sandbox[] {
  const byName = new Map(containers.map((container) => [container.name.slice(PREFIX.length), container]));
  const containerOf = (slug: string): Container | undefined => byName.get(slug) ?? byName.get(slug + FALLBACK);
  // A slug may itself begin with "tunnel-", so a name is a sidecar only if its sandbox exists.
  const isSandbox = (slug: string): boolean =>
    slug !== "" && !!containerOf(slug) && !(slug.startsWith(TUNNEL) && isSandbox(slug.slice(TUNNEL.length)));
  const slugs = [...byName.keys()].map((name) => (name.endsWith(FALLBACK) ? name.slice(0, -FALLBACK.length) : name));
  return [...new Set(slugs)]
    .filter(isSandbox)
    .sort()
    .map((slug) => {
      const { running, image } = containerOf(slug) as Container;
      const tunnel = byName.get(TUNNEL + slug);
      return {
        slug,
        container: PREFIX + slug,
        running,
        image,
        ...(tunnel && { tunnelRunning: tunnel.running }),
        ...(byName.has(slug + FALLBACK) && { fallback: byName.has(slug) ? "beside" : "only" }),
      };
    });
}

const interruption = ({ slug, fallback }: Sandbox): string =>
  `An update of sandbox "${slug}" was interrupted, unless ic is being run by hand just now. ` +
  `Its old container is kept as the fallback${fallback === "only" ? ", and it has no other" : ""}. ` +
  `Don't remove that: swap_sandbox with op "update" restores it.`;

export async function listSandboxes(call: Listing): Promise<Sandbox[]> {
  const look = async (): Promise<Sandbox[]> =>
    sandboxesAmong(await (await call.ports.docker()).list(call.permit, PREFIX, call.signal));
  const first = await look();
  if (!first.some(({ fallback }) => fallback)) return first;
  const running = await call
    .perHost(createFlowRegistry)
    .adopt()
    .catch(() => []);
  const swapping = running.flatMap(({ flow: { ticket } }) => (SWAPS.includes(ticket.op) ? ticket.slug : []));
  const left = first.filter(({ slug, fallback }) => fallback && !swapping.includes(slug)).map(({ slug }) => slug);
  if (left.length === 0) return first;
  // A swap may have ended since the first look.
  return (await look()).map((sandbox) =>
    sandbox.fallback && left.includes(sandbox.slug) ? { ...sandbox, interrupted: interruption(sandbox) } : sandbox,
  );
}

export const rowOf = ({ fallback: _fallback, ...row }: Sandbox): SandboxRow => row;
