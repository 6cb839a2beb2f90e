import { Failure } from "../../ports/failure.js";
import { quote } from "./text.js";

/** The link name of every `intentic-host mcp` process. */
export const STDIO_LINK = "stdio";

function parse(typed: string): URL | undefined {
  const text = typed.trim().replace(/^["'<](.*)["'>]$/, "$1");
  const whole = /^[a-z][a-z\d+.-]*:\/\//i.test(text) ? text.replace(/^ws/i, "http") : `https://${text}`;
  const url = URL.canParse(whole) ? new URL(whole) : undefined;
  return url && ["http:", "https:"].includes(url.protocol) ? url : undefined;
}

/** The one spelling under which a link is known, however its URL was typed. */
export function linkName(sandboxUrl: string): string {
  const url = parse(sandboxUrl);
  return url ? url.origin + url.pathname.replace(/\/+$/, "") : sandboxUrl;
}

/** Checks the URL given to `setup`, and returns its link name. */
export function acceptSandboxUrl(typed: string, allowHttp: boolean): string {
  const url = parse(typed);
  if (!url) throw new Failure(`${quote(typed)} is not an https:// URL. Copy the whole setup command from the sandbox.`);
  if (url.username || url.password || url.search)
    throw new Failure("The sandbox URL must not hold a user name, a password or a query.");
  const isLoopback = /^(localhost|127(\.\d+){3}|\[::1\])$/.test(url.hostname);
  if (url.protocol === "http:" && !isLoopback && !allowHttp) {
    throw new Failure(
      `${url.origin} is not encrypted, so anyone on the way could take control of this computer. ` +
        "Use https://, or pass --allow-http.",
    );
  }
  return linkName(typed);
}
