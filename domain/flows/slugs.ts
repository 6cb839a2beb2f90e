import { Failure, Refused } from "../../ports/failure.js";
import type { ToolCall } from "../calls/tool.js";
import { isRecord } from "../common/records.js";
import { quote } from "../common/text.js";
import { FALLBACK, PREFIX, type Sandbox } from "./sandboxes.js";

const MAX_SLUGS_NAMED = 100;

/** `ic sandbox remove -a` removes every sandbox, so nothing that could be read as a flag passes. */
export function checkSlug(slug: string, typed = slug): string {
  if (!/^\w[\w.-]{0,254}$/.test(slug))
    throw new Refused(
      `${quote(typed)} can't be used as a slug: it must be letters, digits, "_", "." and "-", ` +
        `and not begin with "-" or ".". list_sandboxes shows the slugs.`,
    );
  if (slug.toLowerCase().endsWith(FALLBACK))
    throw new Refused(
      `${quote(slug)} is no sandbox: a container of that name is the only fallback of an update, and is left alone. ` +
        "list_sandboxes shows the slugs, and says if an update was interrupted.",
    );
  return slug;
}

export interface AskedSlug {
  readonly slug: string;
  among<T extends { readonly slug: string }>(known: readonly T[]): T | undefined;
}

/**
 * A sandbox of the newer generation asks its owner before it is restarted, but only if the call spells its slug
 * exactly. So there no other spelling reaches one. Elsewhere the only slug that differs in case alone, or whose
 * container has this name, will do.
 */
export async function readSlug(call: ToolCall, typed: string, op?: string): Promise<AskedSlug> {
  const isExact = (await call.effectiveGrant()).generation === "newer";
  const given = isRecord(call.givenArgs) ? call.givenArgs : {};
  if (isExact && (given["slug"] !== typed || ("op" in given && given["op"] !== op)))
    throw new Refused(
      "For this sandbox, slug and op must be plain text arguments, spelled exactly as they are listed.",
    );
  const slug = checkSlug(isExact ? typed : typed.trim(), typed);
  const isAlike = (other: string): boolean =>
    !isExact && [other, PREFIX + other].some((name) => name.toLowerCase() === slug.toLowerCase());
  return {
    slug,
    among(known) {
      const alike = known.filter((each) => isAlike(each.slug));
      return known.find((each) => each.slug === slug) ?? (alike.length === 1 ? alike[0] : undefined);
    },
  };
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
