import type { Container } from "../../ports/docker.js";
import { Failure, Refused } from "../../ports/failure.js";
import type { ToolCall } from "../calls/tool.js";
import { quote } from "../common/text.js";

const PREFIX = "intentic-sandbox-";
const TUNNEL = "tunnel-";
const MAX_SLUGS_NAMED = 100;

/** A row of `list_sandboxes`. */
export interface Sandbox {
  readonly slug: string;
  readonly container: string;
  readonly running: boolean;
  readonly image: string;
  readonly tunnelRunning?: boolean;
}

export const tunnelOf = (slug: string): string => PREFIX + TUNNEL + slug;

function sandboxesAmong(containers: readonly Container[]): Sandbox[] {
  const bySlug = new Map(containers.map((container) => [container.name.slice(PREFIX.length), container]));
  // A slug may itself begin with "tunnel-", so a name is a sidecar only if its sandbox exists.
  const isSandbox = (slug: string): boolean =>
    slug !== "" && bySlug.has(slug) && !(slug.startsWith(TUNNEL) && isSandbox(slug.slice(TUNNEL.length)));
  return [...bySlug]
    .filter(([slug]) => isSandbox(slug))
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([slug, { name, running, image }]) => {
      const tunnel = bySlug.get(TUNNEL + slug);
      return { slug, container: name, running, image, ...(tunnel && { tunnelRunning: tunnel.running }) };
    });
}

export async function listSandboxes({
  ports,
  permit,
  signal,
}: ToolCall<"sandboxes" | "sandboxRemove" | "shell">): Promise<Sandbox[]> {
  return sandboxesAmong(await (await ports.docker()).list(permit, PREFIX, signal));
}

/** `ic sandbox remove -a` removes every sandbox, so nothing that could be read as a flag passes. */
export function readSlug(typed: string): string {
  const slug = typed.trim();
  if (/^\w[\w.-]{0,254}$/.test(slug)) return slug;
  throw new Refused(
    `${quote(typed)} can't be used as a slug: it must be letters, digits, "_", "." and "-", ` +
      `and not begin with "-" or ".". list_sandboxes shows the slugs.`,
  );
}

export function readHash(typed: string | undefined): string {
  const hash =
    typed
      ?.trim()
      .toLowerCase()
      .replace(/^sha256:\s*/, "") ?? "";
  if (/^[\da-f]{64}$/.test(hash)) return hash;
  throw new Refused(
    `${hash === "" ? "rebuild needs a hash" : `${quote(typed ?? "")} is not a valid hash`}: ` +
      "give the approved overlay's sha256, as 64 hex digits.",
  );
}

/** The exact slug, or else the only one that differs in case alone or whose container has this name. */
export function matchSlug<T extends { readonly slug: string }>(known: readonly T[], typed: string): T | undefined {
  const alike = known.filter(({ slug }) =>
    [slug, PREFIX + slug].some((name) => name.toLowerCase() === typed.toLowerCase()),
  );
  return known.find(({ slug }) => slug === typed) ?? (alike.length === 1 ? alike[0] : undefined);
}

export function unknownSlug(known: readonly Sandbox[], typed: string): Failure {
  const named = known
    .slice(0, MAX_SLUGS_NAMED)
    .map(({ slug }) => slug)
    .join(", ");
  const more = known.length > MAX_SLUGS_NAMED ? ` and ${known.length - MAX_SLUGS_NAMED} more` : "";
  return new Failure(
    `There is no sandbox ${quote(typed)} on this computer. ` +
      `${known.length > 0 ? `Its sandboxes are: ${named}${more}.` : "It has no sandboxes."}`,
  );
}
