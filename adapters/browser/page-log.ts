import type { CDPSession, Protocol } from "puppeteer-core";
import type { BrowserRules, LogEntry } from "../../ports/browser.js";
import { ignore } from "./deadline.js";
import { parentOf } from "./frames.js";

/** Of each kind, and as many again for errors, so that chatter can't push those out. */
const KEPT_ENTRIES = 100;
const KEPT_CHARS = 4000;
const MAX_OPEN_REQUESTS = 2000;

interface TabLog {
  readonly entries: LogEntry[];
  /** The tab shows one of the browser's own pages. */
  internal: boolean;
}

/** Frames and workers have sessions of their own, below their tab's. */
function topOf(session: CDPSession): CDPSession {
  const parent = parentOf(session);
  return parent && parent !== session ? topOf(parent) : session;
}

/** A slice alone would keep the whole of a huge string alive. */
const kept = (text: string): string => Buffer.from(text.slice(0, KEPT_CHARS)).toString();

function describeValue({ value, description, preview, subtype, type }: Protocol.Runtime.RemoteObject): string {
  if (subtype === "error") return description?.split(/\n\s+at /, 1)[0] ?? "Error";
  if (!preview) return value === undefined ? (description ?? type) : String(value);
  const parts = preview.properties.map((part) => (subtype === "array" ? part.value : `${part.name}: ${part.value}`));
  const inside = [...parts, ...(preview.overflow ? ["…"] : [])].join(", ");
  return subtype === "array" ? `[${inside}]` : `{${inside}}`;
}

/** Fills in `%s` and its like, as the console does. */
function describeArguments(args: readonly Protocol.Runtime.RemoteObject[]): string {
  const [first = "", ...rest] = args.map(describeValue);
  const filled = first.replace(/%[sdifoOc]/g, (mark) => {
    const value = rest.shift();
    return value === undefined ? mark : mark === "%c" ? "" : value;
  });
  return [filled, ...rest].join(" ");
}

const placeOf = (place: { url?: string; lineNumber?: number } | undefined): Pick<LogEntry, "url" | "line"> =>
  place?.url ? { url: kept(place.url), line: place.lineNumber === undefined ? undefined : place.lineNumber + 1 } : {};

function followConsole(session: CDPSession, add: (entry: LogEntry) => void): void {
  const say = (level: string, text: string, place: Parameters<typeof placeOf>[0]): void =>
    add({
      kind: "console",
      label: level,
      text: kept(text),
      isError: ["error", "assert", "uncaught"].includes(level),
      ...placeOf(place),
    });
  session.on("Runtime.consoleAPICalled", ({ type, args, stackTrace }) =>
    say(type, describeArguments(args), stackTrace?.callFrames[0]),
  );
  session.on("Runtime.exceptionThrown", ({ exceptionDetails: details }) =>
    say(
      "uncaught",
      details.exception ? describeValue(details.exception) : details.text,
      details.stackTrace?.callFrames[0] ?? details,
    ),
  );
  // The browser's own complaints, such as why it blocked a request. A failed request has an entry already.
  session.on("Log.entryAdded", ({ entry }) => {
    if (entry.source !== "network" && entry.source !== "worker" && entry.level !== "verbose")
      say(entry.level, entry.text, entry);
  });
}

function followNetwork(session: CDPSession, add: (entry: LogEntry) => void): void {
  const open = new Map<string, Pick<LogEntry, "label" | "url">>();
  const end = (id: string, text: string, isError: boolean): void => {
    const request = open.get(id);
    open.delete(id);
    if (request) add({ kind: "network", ...request, text, isError });
  };
  session.on("Network.requestWillBeSent", ({ requestId, request: { method, url }, redirectResponse, type }) => {
    if (redirectResponse) end(requestId, String(redirectResponse.status), false);
    // The browser asks for an icon by itself, and most development servers have none.
    if (!/^(https?|file):/.test(url) || (type === "Other" && url.endsWith("/favicon.ico"))) return;
    open.set(requestId, { label: kept(method), url: kept(url) });
    if (open.size > MAX_OPEN_REQUESTS) open.delete(open.keys().next().value as string);
  });
  session.on("Network.responseReceived", ({ requestId, response: { status } }) =>
    end(requestId, String(status), status >= 400),
  );
  session.on("Network.loadingFailed", ({ requestId, errorText, canceled, blockedReason, corsErrorStatus }) => {
    const why = corsErrorStatus ? "blocked by CORS" : errorText.replace("net::", "") || `blocked (${blockedReason})`;
    end(requestId, canceled ? "cancelled" : why, !canceled);
  });
  session.send("Network.enable").catch(ignore);
}

/** What each tab's pages, frames and workers have written to the console, and what they have requested. */
export class PageLogs {
  readonly #tabs = new WeakMap<CDPSession, TabLog>();

  /** Call it as the session attaches, before the page's first script runs. */
  follow(session: CDPSession, rules: BrowserRules): void {
    const add = (entry: LogEntry): void => {
      const { entries, internal } = this.#logOf(session);
      if (internal) return;
      entries.push(entry);
      const isAlike = ({ kind, isError }: LogEntry): boolean => kind === entry.kind && isError === entry.isError;
      if (entries.filter(isAlike).length > KEPT_ENTRIES) entries.splice(entries.findIndex(isAlike), 1);
    };
    session.on("Page.frameNavigated", ({ frame }) => {
      if (frame.parentId === undefined)
        this.#logOf(session).internal = !rules.mayShow(frame.unreachableUrl ?? frame.url);
    });
    followConsole(session, add);
    followNetwork(session, add);
  }

  entriesOf(session: CDPSession): readonly LogEntry[] {
    return [...this.#logOf(session).entries];
  }

  #logOf(session: CDPSession): TabLog {
    const top = topOf(session);
    const log = this.#tabs.get(top) ?? { entries: [], internal: false };
    this.#tabs.set(top, log);
    return log;
  }
}
