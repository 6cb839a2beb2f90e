import type { LogEntry, PageElement } from "../../ports/browser.js";
import { headOf } from "../common/text.js";
import { type Hide, oneLine, quoted } from "./wording.js";

const TEXT_CHARS = 500;
const LINE_CHARS = 200;
const LEAD_CHARS = 30;
const EXAMINED_LINES = 200;
const SHOWN_ERRORS = 5;
const ERROR_CHARS = 300;
const LOG_CHARS = 8000;
const LOGGED_CHARS = 1000;
const URL_CHARS = 200;

const linesOf = (text: string): string[] => text.split("\n").flatMap((line) => line.replace(/\s+/g, " ").trim() || []);

/** The lines of `after` that `before` did not have, or had less often. */
function addedLines(before: string, after: string): string[] {
  const had = new Map<string, number>();
  for (const line of linesOf(before)) had.set(line, (had.get(line) ?? 0) + 1);
  return linesOf(after).filter((line) => {
    const left = had.get(line) ?? 0;
    had.set(line, left - 1);
    return left <= 0;
  });
}

/** A long line from just before the place where it departs from every earlier one, so that a cut keeps the change. */
function fromChange(line: string, earlier: readonly string[]): string {
  if (line.length <= LINE_CHARS) return line;
  let same = 0;
  for (const old of earlier)
    if (old !== line && old.startsWith(line.slice(0, same)))
      while (same < old.length && old[same] === line[same]) same++;
  return same > LEAD_CHARS ? `…${line.slice(headOf(line, same - LEAD_CHARS).length)}` : line;
}

/** The text that has appeared or changed, without the lines that only repeat what is `said` elsewhere in the answer. */
export function describeNewText(before: string, after: string, said: readonly string[], hide: Hide): string[] {
  const known = [...new Set(said.flatMap(linesOf))].toSorted((a, b) => b.length - a.length);
  const isSaid = (line: string): boolean =>
    known.reduce((rest, words) => rest.replaceAll(` ${words} `, " "), ` ${line} `).trim() === "";
  const news = addedLines(before, after).filter((line, at) => at >= EXAMINED_LINES || !isSaid(line));
  const earlier = linesOf(hide(before));
  const shown: string[] = [];
  for (const line of news) {
    if (shown.join(" ").length > TEXT_CHARS) break;
    shown.push(quoted(fromChange(hide(line), earlier), LINE_CHARS));
  }
  const more = news.length > shown.length ? ` and ${news.length - shown.length} more lines (browser_read)` : "";
  return shown.length > 0 ? [`New text: ${shown.join(" ")}${more}`] : [];
}

export const wordsOf = ({ name, near = "" }: PageElement): string[] => [name, near];

/** The page's own site is left out of an address. */
function addressOf(url: string, pageUrl: string, hide: Hide): string {
  const site = /^https?:\/\/[^/]+/.exec(pageUrl)?.[0];
  return hide(site && url.startsWith(`${site}/`) ? url.slice(site.length) : url);
}

function describeEntry({ kind, label, text, url, line }: LogEntry, pageUrl: string, hide: Hide, max: number): string {
  const address = url && oneLine(addressOf(url, pageUrl, hide), URL_CHARS).replaceAll(" ", "%20");
  if (kind === "network") return `Request: ${oneLine(label, 20)} ${address} → ${oneLine(text, 80)}`;
  const place = address ? ` at ${address.replace(/\?.*/, "")}${line ? `:${line}` : ""}` : "";
  return `${label === "uncaught" ? "Uncaught" : `Console ${label}`}: ${quoted(hide(text), max)}${place}`;
}

/** Each different line once, with how often it came. */
function counted(lines: readonly string[]): string[] {
  const counts = new Map<string, number>();
  for (const line of lines) counts.set(line, (counts.get(line) ?? 0) + 1);
  return [...counts].map(([line, count]) => (count > 1 ? `${line} (${count} times)` : line));
}

export function describeErrors(errors: readonly LogEntry[], earlier: number, pageUrl: string, hide: Hide): string[] {
  const lines = counted(errors.map((entry) => describeEntry(entry, pageUrl, hide, ERROR_CHARS)));
  const left = [
    ...(lines.length > SHOWN_ERRORS ? [`${lines.length - SHOWN_ERRORS} more`] : []),
    ...(earlier > 0 ? [`${earlier} from before this call`] : []),
  ];
  const cut = left.length > 0 ? [`Cut: errors not shown: ${left.join(", ")}. browser_read's log has them.`] : [];
  return [...lines.slice(0, SHOWN_ERRORS), ...cut];
}

/** The newest entries that fit, oldest first. `offset` passes over that many of the newest. */
export function describeLog(entries: readonly LogEntry[], offset: number, hide: Hide): string {
  const wanted = entries.slice(0, Math.max(0, entries.length - offset));
  const lines: string[] = [];
  for (const entry of wanted.toReversed()) {
    if (lines.join("\n").length > LOG_CHARS) break;
    lines.unshift(describeEntry(entry, "", hide, LOGGED_CHARS));
  }
  const older = wanted.length - lines.length;
  if (older > 0) lines.unshift(`Cut: ${older} older entries. For those, add offset ${offset + lines.length}.`);
  return lines.join("\n") || `This tab has no ${offset > 0 ? "older" : "such"} entries.`;
}
