import { createHash } from "node:crypto";
import * as z from "zod/mini";
import type { LinkConfig } from "../../ports/config.js";
import { SWITCHES } from "../../ports/switches.js";
import { validate } from "./state-file.js";

// The older stock agent knows one link, at the top level of config.json. Its saves may keep our list or drop it.

const isWebUrl = (text: string): boolean => /^\s*https?:\/\//i.test(text) && URL.canParse(text.trim());

const link = z.looseObject({
  sandboxUrl: z.string().check(z.refine(isWebUrl, "must be an https:// or http:// URL")),
  id: z.string(),
  token: z.string().check(z.refine((token) => token !== "", "must not be empty")),
  scopes: z.optional(z.record(z.string(), z.unknown())),
  heldGrant: z.optional(
    z.object({
      on: z.array(z.enum(SWITCHES)),
      folders: z.array(z.string()),
      destructive: z.optional(z.literal("off")),
    }),
  ),
});

const list = z.looseObject({ links: z.array(link) });

export interface Config {
  readonly links: readonly LinkConfig[];
  /** The keys that we don't know. */
  readonly others: object;
  /** Those of `links` that only our copy still had. */
  readonly restored?: readonly LinkConfig[];
  /** Those that only our copy has, and that the owner may have ended. */
  readonly dropped?: readonly LinkConfig[];
}

/** What `links.json` holds. `of` is the identity of the config file that was saved with it. */
const copy = z.object({ links: z.array(link), dropped: z.optional(z.array(link)), of: z.optional(z.string()) });

export type Copy = z.infer<typeof copy>;

export const copyIn = (file: string, value: unknown): Copy => validate(file, copy, value ?? { links: [] });

const addressOf = ({ sandboxUrl }: LinkConfig): string => new URL(sandboxUrl.trim()).href.replace(/\/+$/, "");

export const notAmong = (links: readonly LinkConfig[], others: readonly LinkConfig[]): LinkConfig[] =>
  links.filter((each) => !others.some((other) => addressOf(other) === addressOf(each)));

/** Tells a top level that we wrote from one that the stock agent has paired since. */
const fingerprint = (token: unknown): string =>
  typeof token === "string" ? createHash("sha256").update(token).digest("hex").slice(0, 16) : "none";

/** The stock agent's `scopes` are left out, or `--ask grant` would take whatever was pushed to it as approved. */
function withPairing(links: readonly LinkConfig[], paired: LinkConfig): readonly LinkConfig[] {
  const known = links.find((other) => addressOf(other) === addressOf(paired));
  if (known?.token === paired.token) return links;
  const { heldGrant, revokedAt, ...kept }: Partial<LinkConfig> = known ?? {};
  const next = { ...kept, ...paired, scopes: {} };
  return known ? links.map((other) => (other === known ? next : other)) : [...links, next];
}

/** `isSameFile`: nobody has removed or replaced the file since, as an uninstall does. */
type LastSaved = () => { readonly saved: readonly LinkConfig[]; readonly isSameFile: boolean };

export function fromStored(file: string, value: unknown, lastSaved: LastSaved): Config {
  const topLevel = (): LinkConfig => {
    const { sandboxUrl, id, token, scopes } = validate(file, link, value);
    return { sandboxUrl, id, token, scopes };
  };
  const isObject = typeof value === "object" && value !== null;
  const { sandboxUrl, id, token, scopes, mirrored, links, ...others }: Record<string, unknown> = isObject
    ? { ...value }
    : {};
  if (links === undefined && sandboxUrl !== undefined) {
    const [paired, { saved, isSameFile }] = [topLevel(), lastSaved()];
    if (saved.length === 0) return { others, links: [paired] };
    const left = notAmong(saved, [paired]);
    return isSameFile
      ? { others, restored: left, links: withPairing(saved, paired) }
      : { others, dropped: left, links: withPairing(notAmong(saved, left), paired) };
  }
  const listed = validate(file, list, value).links;
  const wasPaired = mirrored !== undefined && token !== undefined && mirrored !== fingerprint(token);
  return { others, links: wasPaired ? withPairing(listed, topLevel()) : listed };
}

export function toStored(others: object, links: readonly LinkConfig[]): object {
  const [only] = links.length === 1 ? links : [];
  // The stock agent acts on these scopes until it is sent some, so it gets none that the owner has yet to approve.
  const mirror = only && {
    sandboxUrl: only.sandboxUrl,
    id: only.id,
    token: only.token,
    scopes: only.heldGrant ? {} : (only.scopes ?? {}),
  };
  return { ...others, ...mirror, mirrored: fingerprint(only?.token), links };
}
