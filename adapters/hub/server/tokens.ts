import { createHash, randomBytes, timingSafeEqual } from "node:crypto";

/** The prefix tells a person which token they hold, and keeps it from ever reading as a flag. */
export function newToken(kind: "owner" | "link" | "session" | "bridge" | "client" | "computer" | "pair"): string {
  return `${kind}_${randomBytes(32).toString("base64url")}`;
}

/** Tokens are 256 random bits, so a salt or a slow hash would add nothing. */
export function hashToken(token: string): string {
  return createHash("sha256").update(token).digest("hex");
}

export function tokenMatches(token: string, hash: string | null | undefined): boolean {
  return typeof hash === "string" && timingSafeEqual(Buffer.from(hashToken(token), "hex"), Buffer.from(hash, "hex"));
}
