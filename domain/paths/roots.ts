import { type Machine, variable } from "../../ports/machine.js";
import { expandHome, pathRules } from "./path-rules.js";

export const MAX_ROOT_LINES = 200;
export const MAX_PATH_CHARS = 32_767;

type Where = Pick<Machine, "platform" | "home" | "env">;

export interface Roots {
  /** Absolute spellings, in the order typed. */
  readonly folders: readonly string[];
  /** Lines that grant nothing because they could not be understood. */
  readonly unclear: readonly string[];
}

const INVISIBLE_EDGES = /^[\u200b\u200e\u200f\u202a-\u202e]+|[\u200b\u200e\u200f\u202a-\u202e]$/g;

function fromFileUrl(text: string, windows: boolean): string | undefined {
  const [, host = "", rest = ""] = /^file:\/\/([^/]*)(.*)$/is.exec(text) ?? [];
  if (rest === "") return undefined;
  let path: string;
  try {
    path = decodeURIComponent(rest);
  } catch {
    return undefined;
  }
  if (host === "" || host.toLowerCase() === "localhost") return windows ? path.replace(/^\/(?=[a-z]:)/i, "") : path;
  if (!windows) return undefined;
  return /^[a-z]:$/i.test(host) ? host + path : `//${host}${path}`;
}

function expandVariable(text: string, where: Where): string {
  const home = /^(?:\$HOME|\$\{HOME\}|%USERPROFILE%|\$env:USERPROFILE|%HOME%)(?=$|[\\/])/i.exec(text);
  if (home) {
    const rest = text.slice(home[0].length);
    // A line in Windows spelling keeps its meaning on another platform.
    return where.home + (rest.startsWith("\\") ? rest.replaceAll("\\", "/") : rest);
  }
  return where.platform === "win32"
    ? text.replace(/^%(\w+)%/, (whole, name: string) => variable(where, name) ?? whole)
    : text;
}

/** Replaces a leading `~`, home variable or `file://`. Undefined for a URL that names no file here. */
export function expandPath(text: string, where: Where): string | undefined {
  return /^file:\/\//i.test(text)
    ? fromFileUrl(text, where.platform === "win32")
    : expandHome(pathRules(where.platform), where.home, expandVariable(text, where));
}

/** One folder as a person types or pastes it, or undefined when it does not name one. */
export function parseFolder(line: string, where: Where): string | undefined {
  if (line.length > MAX_PATH_CHARS) return undefined;
  const rules = pathRules(where.platform);
  const windows = where.platform === "win32";
  const bare = line
    .trim()
    .replace(INVISIBLE_EDGES, "")
    .replace(/^["'“‘`](.*)["'”’`]$/s, "$1")
    .trim();
  let path = expandPath(bare, where);
  if (windows) path = path?.replace(/^[a-z]:$/i, "$&\\");
  if (path === undefined || !rules.isAbsolute(path) || rules.fault(path) !== undefined) return undefined;
  return rules.absolute(path, "");
}

export function rootLines(text: string): string[] {
  return text
    .split(/[\r\n\u2028\u2029]/)
    .map((line) => line.trim())
    .filter((line) => line !== "");
}

export function parseRoots(text: string, where: Where): Roots {
  const lines = rootLines(text);
  const folders = new Set<string>();
  const unclear: string[] = [];
  for (const line of lines.slice(0, MAX_ROOT_LINES)) {
    const folder = parseFolder(line, where);
    if (folder === undefined) unclear.push(line);
    else folders.add(folder);
  }
  if (lines.length > MAX_ROOT_LINES) unclear.push(`(every line after the first ${MAX_ROOT_LINES})`);
  return { folders: [...folders], unclear };
}
