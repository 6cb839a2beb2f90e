import { Failure } from "../../ports/failure.js";
import type { Machine } from "../../ports/machine.js";
import { parseFolder } from "../paths/roots.js";
import { quote } from "../common/text.js";

const OPENABLE = ["http:", "https:", "file:", "data:"];
const BLANK = /^about:(blank|srcdoc)($|[?#])/;
/** Development servers and devices on the home network seldom have a certificate. */
const PLAIN_HTTP = /^([^.]+|.+\.(localhost|local|test|internal|lan)|[\d.]+|\[.*\])$/;

const parse = (text: string): URL | undefined => (URL.canParse(text) ? new URL(text) : undefined);

function fileUrl(path: string, windows: boolean): string {
  const slashed = (windows ? path.replaceAll("\\", "/") : path).replace(/[%#?\\\s]/g, encodeURIComponent);
  return windows && slashed.startsWith("//") ? `file:${slashed}` : `file://${windows ? "/" : ""}${slashed}`;
}

function fromBareHost(text: string): URL | undefined {
  const url = parse(`http://${text}`);
  if (!url || (url.port !== "443" && (url.port !== "" || PLAIN_HTTP.test(url.hostname)))) return url;
  return parse(`https://${text}`);
}

/** The URL that a model means by a full URL, a bare host or a full path. */
export function parseAddress(typed: string, machine: Machine): string {
  const text = typed.trim().replace(/^["'<](.*)["'>]$/s, "$1");
  const path = /^([/\\]|~[/\\]|[a-z]:[/\\])/i.test(text) ? parseFolder(text, machine) : undefined;
  const hasScheme = /^[a-z][a-z\d+.-]*:(?!\d+($|[/?#]))/i.test(text);
  const url = path
    ? parse(fileUrl(path, machine.platform === "win32"))
    : hasScheme
      ? parse(text)
      : /^[./\\~]|^[^/?#]*\s/.test(text)
        ? undefined
        : fromBareHost(text);
  if (!url)
    throw new Failure(
      `${quote(text)} is not an address. ` +
        "Give a URL such as https://example.com/page, a host such as localhost:3000, or a file's full path.",
    );
  if (!OPENABLE.includes(url.protocol) && url.href !== "about:blank") {
    throw new Failure(
      `${quote(url.protocol)} addresses are not opened, ` +
        "since they reach into the browser itself or start other programs. Use http:, https:, file: or data:.",
    );
  }
  return url.href;
}

/**
 * Ordinary pages, as against the browser's own: settings, saved passwords, extensions, developer tools, source views.
 */
export function isOrdinaryPage(url: string): boolean {
  return (
    url === "" ||
    BLANK.test(url) ||
    OPENABLE.some((scheme) =>
      url.replace(/^blob:(null)?/, (_all, opaque) => (opaque ? "data:" : "")).startsWith(scheme),
    )
  );
}

/** The path that the browser reads for a `file:` URL, or undefined if that can't be told for sure. */
export function pathOfFileUrl(href: string, { platform }: Pick<Machine, "platform">): string | undefined {
  const url = parse(href);
  if (url?.protocol !== "file:" || /%2f/i.test(url.pathname) || (platform === "win32" && /%5c/i.test(url.pathname)))
    return undefined;
  try {
    const path = decodeURIComponent(url.pathname);
    if (platform !== "win32") return url.host === "" ? path : undefined;
    if (url.host !== "") return `//${url.host}${path}`;
    // Opening a shortcut reads its target, which the gate does not see.
    return /^\/[a-z]:\//i.test(path) && !/\.lnk$/i.test(path) ? path.slice(1) : undefined;
  } catch {
    return undefined;
  }
}

/** Where a page is, for the audit log. A form can put typed text into the rest of a URL. */
export function siteOf(href: string): string {
  const url = parse(href);
  if (url?.protocol === "file:") return `file://${url.host}${url.pathname}`;
  return url?.host ? `${url.protocol}//${url.host}` : (url?.protocol ?? "no page");
}

/** A `file:` URL with another POSIX path, and the same query and fragment. */
export function withPath(url: string, path: string): string {
  return `file://${path.split("/").map(encodeURIComponent).join("/")}${/[?#].*/s.exec(url)?.[0] ?? ""}`;
}
