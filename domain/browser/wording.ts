import type { BrowserEvent, BrowserTab, PageElement, PageView } from "../../ports/browser.js";
import { Failure } from "../../ports/failure.js";
import { headOf, shorten } from "../common/text.js";
import { isOrdinaryPage } from "./address.js";
import type { Refs } from "./refs.js";

const LISTING_CHARS = 10_000;
const TEXT_CHARS = 20_000;
const NAME_CHARS = 200;
const HINT_CHARS = 60;
const URL_CHARS = 1000;
const SHOWN_OPTIONS = 25;
const TABS_CHARS = 30_000;
const ELEMENTS_BEFORE = 10;
const URGENT_ROLES = ["dialog", "alertdialog", "alert"];
const SHOWN_URGENT = 3;

/** Controls, and the marks that reorder text on screen. */
const UNSEEN = /[\u0000-\u0008\u000e-\u001f\u007f-\u009f\u202a-\u202e\u2066-\u2069]/g;

/** Masks typed passwords. It comes before any cut, which could leave half of one. */
export type Hide = (text: string) => string;

export const oneLine = (text: string, max: number): string =>
  shorten(text.replace(UNSEEN, "").replace(/\s+/g, " ").trim(), max);

/** A page's own words, which can neither end the quotes nor start a line. */
export const quoted = (text: string, max = NAME_CHARS): string => JSON.stringify(oneLine(text, max));

export const heading = ({ title, url }: PageView<unknown>, hide: Hide): string[] => [
  `Page: ${oneLine(hide(title), NAME_CHARS) || "(no title)"}`,
  oneLine(hide(url), URL_CHARS),
];

export interface ListingPart {
  readonly offset?: number;
  readonly find?: string;
  /** The id of the element that was just acted on. A long listing shows the part that has it. */
  readonly near?: string;
}

function describeOptions(options: readonly string[], matches: (text: string) => boolean): string {
  const shown = (options.some(matches) ? options.filter(matches) : options).slice(0, SHOWN_OPTIONS);
  const more = options.length - shown.length;
  const rest = more > 0 ? ` and ${more} more (browser_snapshot's find searches them)` : "";
  return `options: ${shown.map((option) => quoted(option, 80)).join(", ")}${rest}`;
}

function linesThatFit(
  elements: readonly PageElement[],
  refs: Refs,
  matches: (text: string) => boolean,
  hide: Hide,
): string[] {
  const lines: string[] = [];
  let size = 0;
  for (const element of elements) {
    if (size > LISTING_CHARS) break;
    const { role, name, value, states, options, near, markup } = element;
    const parts = [
      `[${refs.refFor(element)}] ${role} ${quoted(hide(name))}`,
      value !== undefined && `= ${quoted(hide(value))}`,
      states.length > 0 && `(${states.join(", ")})`,
      near && `near ${quoted(hide(near), HINT_CHARS)}`,
      markup && `html ${quoted(hide(markup), HINT_CHARS)}`,
      options && describeOptions(options, matches),
    ];
    const line = parts.filter(Boolean).join(" ");
    lines.push(line);
    size += line.length + 1;
  }
  return lines;
}

/** Pages add dialogs and alerts at their end, where a cut would hide what an action brought up. */
function urgentOutside(elements: readonly PageElement[], start: number, end: number, hide: Hide): string[] {
  const outside = [...elements.entries()].filter(
    ([at, { role }]) => (at < start || at >= end) && URGENT_ROLES.includes(role),
  );
  return outside
    .slice(-SHOWN_URGENT)
    .map(([at, { role, name }]) => `Cut: ${role} ${quoted(hide(name))} is at offset ${at}.`);
}

export function listElements(
  view: PageView<readonly PageElement[]>,
  refs: Refs,
  { offset = 0, find = "", near }: ListingPart,
  hide: Hide,
): string {
  const matches = (text: string): boolean => text.toLowerCase().includes(find.trim().toLowerCase());
  const found = view.content.filter(({ role, name, value = "", near: beside = "", markup = "", options = [] }) =>
    [role, name, value, beside, markup, ...options].some(matches),
  );
  if (offset > 0 && offset >= found.length)
    throw new Failure(`The listing has ${found.length} elements, so offset ${offset} is past its end.`);
  const first = linesThatFit(found.slice(offset), refs, matches, hide);
  const acted = found.findIndex(({ id }) => id === near);
  const start = acted < offset + first.length ? offset : Math.max(offset, acted - ELEMENTS_BEFORE);
  const lines = start === offset ? first : linesThatFit(found.slice(start), refs, matches, hide);
  const end = start + lines.length;
  if (end < found.length || start !== offset)
    lines.push(
      `Cut: elements ${start + 1} to ${end} of ${found.length}. ` +
        `For more, call browser_snapshot with offset ${end < found.length ? end : 0}, or with find.`,
    );
  lines.push(...urgentOutside(found, start, end, hide));
  if (found.length === 0)
    lines.push(
      find
        ? "No element matches. browser_read gives the page's text."
        : "Nothing here to click or fill. browser_read gives the page's text.",
    );
  return [...heading(view, hide), ...lines].join("\n");
}

export function pageText(view: PageView<string>, offset: number, hide: Hide): string {
  // A line of the page that could pass for one of ours is marked as a quotation.
  const whole = hide(view.content)
    .replace(/\r\n|[\r\v\f\u2028\u2029]/g, "\n")
    .replace(UNSEEN, "")
    .replace(/^(?=[^\S\n]*(\[e\d+\]|(Page|Note|Cut|New text|Uncaught|Request|Console \w+):))/gm, "> ");
  if (offset > 0 && offset >= whole.length)
    throw new Failure(`The page has ${whole.length} characters, so offset ${offset} is past its end.`);
  const start = headOf(whole, offset).length;
  const part = headOf(whole.slice(start), TEXT_CHARS);
  const end = start + part.length;
  const cut =
    end < whole.length
      ? [`Cut: characters ${start} to ${end} of ${whole.length}. For more, call browser_read with offset ${end}.`]
      : [];
  return [...heading(view, hide), "", part || "(The page shows no text.)", ...cut].join("\n");
}

export function listTabs(tabs: readonly BrowserTab[], hide: Hide): string {
  // With many tabs each line gets shorter, so that all of them are listed.
  const room = Math.max(10, Math.min(NAME_CHARS, Math.floor(TABS_CHARS / tabs.length / 2)));
  const lines = tabs.map(({ id, title, url, current }) => {
    const page = isOrdinaryPage(url)
      ? `${quoted(hide(title), room)} ${oneLine(hide(url), room)}`
      : "one of the browser's own pages";
    return `[${id}]${current ? " (current)" : ""} ${page}`;
  });
  return lines.join("\n") || "No tab is open. Call browser_open.";
}

const PLAIN_EVENTS = {
  "file-picker": "The page asked for a file. The picker was cancelled: give browser_fill the same ref, with files.",
  "not-submitted": "The files were given, but no form could be sent with them. Click the page's own button.",
  "new-tab": "That opened a new tab, which is now the current one. browser_tabs lists them all.",
  "still-loading": "The page may still be loading. Call browser_snapshot to look again.",
  "load-stopped":
    "The next page did not answer in time, so loading it was stopped. Its server may have acted on the request.",
  "value-differs": "The field does not hold exactly that text: the page has cut, reformatted or cleared it.",
  "scroll-end": "Nothing moved: it is at that end already, or does not scroll.",
  "frame-unread": "A frame of this page could not be read, and is left out.",
};

export function describeEvent(event: BrowserEvent, hide: Hide): string {
  switch (event.kind) {
    case "dialog": {
      const { type, message, accepted } = event;
      if (type === "beforeunload")
        return `The page warned of unsaved changes, and was ${accepted ? "left anyway" : "kept open"}.`;
      const how = `To accept it, do the same with accept: true${type === "prompt" ? " and promptText" : ""}.`;
      return (
        `The page showed ${type}(${quoted(hide(message), 300)}), ` +
        `which was ${accepted ? "accepted." : `dismissed. ${how}`}`
      );
    }
    case "download":
      return `The download of ${quoted(event.name)} was blocked. To save a file, fetch it with a command.`;
    case "not-a-file":
      return `${quoted(event.path)} was not loaded, because it is not a regular file. Use list_dir for a folder.`;
    case "status":
      return `The server answered with HTTP status ${event.code}.`;
    default:
      return PLAIN_EVENTS[event.kind];
  }
}
