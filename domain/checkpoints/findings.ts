import { COVERAGE, type Scan, type WhyUncovered } from "../../ports/checkpoints.js";
import { quote, shorten } from "../common/text.js";

/** What an answer must leave free for the line about its changes. */
export const CHANGES_LINE_CHARS = 1000;
const NAMES = 4;
const NAME_CHARS = 60;

const WHY: Readonly<Record<WhyUncovered, string>> = {
  skipped: "not checkpointed",
  large: "too large",
  unreadable: "unreadable",
  full: "the store's disk is full",
  late: `not saved within ${COVERAGE.scanMs / 1000} s`,
};

/** What one scan found while a command ran. */
export interface Finding {
  readonly scan: Scan;
  /** Of the change that undoes it. */
  readonly id?: string;
  readonly overlapped: boolean;
  readonly unsure: boolean;
}

export function uncoveredWords(why: WhyUncovered): string {
  return WHY[why];
}

export function relativeTo(root: string, path: string): string {
  return path.slice(root.length).replace(/^[\\/]/, "") || ".";
}

/** A folder is left out when something inside it is named, unless it changed itself, as when it replaced a file. */
function list(root: string, named: ReadonlyMap<string, string>, unlisted: number): string {
  const parents = new Set([...named.keys()].map((path) => path.replace(/[\\/][^\\/]*$/, "")));
  const leaves = [...named].filter(([path, remark]) => !remark || !parents.has(path));
  const shown = leaves.slice(0, NAMES).map(([path, remark]) => {
    const name = shorten(relativeTo(root, path), NAME_CHARS);
    return (/^[\p{L}\p{N}_./\\@+-]+$/u.test(name) ? name : quote(name)) + (remark && ` (${remark})`);
  });
  const more = leaves.length - shown.length + unlisted;
  if (shown.length === 0) return more > 0 ? `${more} files` : "";
  return shown.join(", ") + (more > 0 ? ` and ${more} more` : "");
}

/** One line for the model, empty if nothing that it may see has changed. */
export function changesLine(root: string, findings: readonly Finding[], reveals: (path: string) => boolean): string {
  const changed = new Map<string, string>();
  const uncovered = new Map<string, string>();
  const unlisted = { changed: 0, uncovered: 0 };
  const ids: string[] = [];
  for (const { scan, id } of findings) {
    const visible = scan.changed.filter(({ path }) => reveals(path));
    for (const { path, how } of visible) changed.set(path, { created: "new", changed: "", deleted: "deleted" }[how]);
    for (const { path, why } of scan.uncovered) if (reveals(path)) uncovered.set(path, WHY[why]);
    unlisted.changed += scan.count - scan.changed.length;
    unlisted.uncovered += scan.uncoveredCount - scan.uncovered.length;
    if (id !== undefined && (visible.length > 0 || scan.count > scan.changed.length)) ids.push(id);
  }
  const [names, lost] = [list(root, changed, unlisted.changed), list(root, uncovered, unlisted.uncovered)];
  const head = findings.find(({ scan }) => scan.head)?.scan.head;
  const who = findings.some(({ unsure }) => unsure)
    ? "the owner"
    : findings.some(({ overlapped }) => overlapped) && "another command";
  const line = [
    names && `Changed ${names}: ${ids.length > 0 ? `change ${ids.slice(-3).join(", ")}` : "not recorded"}.`,
    lost && `Changed, and can't be undone: ${lost}.`,
    (names || lost) && who && `Some of that may be by ${who}.`,
    head && `HEAD moved from ${head.from.slice(0, 10)}.`,
  ];
  return line.filter(Boolean).join(" ");
}
