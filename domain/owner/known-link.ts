import { linkName, STDIO_LINK } from "../common/sandbox-url.js";
import { quote } from "../common/text.js";
import { Failure } from "../../ports/failure.js";
import type { ConfigPort, LinkConfig } from "../../ports/config.js";

/** The link names that a typed `--sandbox` could mean. The scheme may be left out. */
export function linkSpellings(typed: string): string[] {
  const text = typed.trim();
  if (text.toLowerCase() === STDIO_LINK) return [STDIO_LINK];
  return text.includes("://") ? [linkName(text)] : [linkName(text), linkName(`http://${text}`)];
}

export function knownLink(typed: string, sandboxUrls: readonly string[]): string {
  const names = new Set(sandboxUrls.map((url) => (url === STDIO_LINK ? url : linkName(url))));
  const found = linkSpellings(typed).find((name) => names.has(name));
  if (found !== undefined) return found;
  throw new Failure(
    `There is no link to ${quote(typed)}. ` +
      `${names.size > 0 ? `The links are: ${[...names].join(", ")}.` : "This computer has no links."}`,
  );
}

export function requireLinks(config: ConfigPort): readonly LinkConfig[] {
  const links = config.read();
  if (links.length > 0) return links;
  throw new Failure(
    "This computer is not linked to a sandbox. Run the `intentic-host setup` command that the sandbox shows.",
  );
}
