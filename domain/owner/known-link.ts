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

/** The link that `status` shows under this name. Several sandboxes may know this computer by the same one. */
export function linkCalled(typed: string, links: readonly LinkConfig[]): string | undefined {
  const called = links.filter(({ id }) => id.toLowerCase() === typed.trim().toLowerCase());
  const names = called.map(({ sandboxUrl }) => linkName(sandboxUrl));
  if (names.length > 1) throw new Failure(`${quote(typed)} names several links. Give one of: ${names.join(", ")}.`);
  return names[0];
}

export function knownLink(typed: string, links: readonly LinkConfig[], others: readonly string[] = []): string {
  const sandboxUrls = [...links.map(({ sandboxUrl }) => sandboxUrl), ...others];
  const names = new Set(sandboxUrls.map((url) => (url === STDIO_LINK ? url : linkName(url))));
  const found = linkSpellings(typed).find((name) => names.has(name)) ?? linkCalled(typed, links);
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
