import type { ChangedEntry } from "../../ports/checkpoints.js";
import type { Change, UndoFacts } from "../../ports/history.js";
import { relativeTo, uncoveredWords } from "../checkpoints/findings.js";
import { count } from "../common/bytes.js";
import { quote, shorten } from "../common/text.js";
import { sees, type Undoer } from "./request.js";

const COMMAND_CHARS = 80;
const NAME_CHARS = 80;

export const UNSURE = "its command had been running unattended, so it may be the owner's own editing";

/** The first few, and how many more there are. */
export function some(items: readonly string[], shown = 4): string {
  return items.slice(0, shown).join(", ") + (items.length > shown ? ` and ${items.length - shown} more` : "");
}

const nameIn = (root: string, path: string): string => quote(shorten(relativeTo(root, path), NAME_CHARS));

export function describeCommand({ path, command }: Change, entries: readonly Pick<ChangedEntry, "path">[]): string {
  const names = some(entries.map((entry) => nameIn(path, entry.path)));
  return `command ${quote(shorten(command?.text ?? "", COMMAND_CHARS))} in ${quote(path)}${names && `: ${names}`}`;
}

/** A change of many entries or moves, of which these may be named. */
export function describeMany(change: Change, named: readonly Pick<Change, "path" | "to">[]): string {
  const { kind, path, from, command, moves } = change;
  if (command) return describeCommand(change, named);
  if (moves) {
    const examples = some(
      named.map((move) => `${quote(move.path)} to ${quote(move.to ?? "")}`),
      1,
    );
    return count(named.length, "move") + (examples && `: ${examples}`);
  }
  const size = named.length > 1 ? ` (${count(named.length, "path")})` : "";
  return `${kind} ${from === undefined ? "" : `${quote(from)} to `}${quote(path)}${size}`;
}

export function describeUndo({ of, parts }: UndoFacts): string {
  return `of ${of ?? some(parts.map(({ id }) => id))}`;
}

/** What a command did that no undo takes back. */
export function limitsOf(viewer: Pick<Undoer, "sight">, { id, path: root, command }: Change): string[] {
  const { uncovered = [], uncoveredCount = 0, head } = command ?? {};
  const names = uncovered
    .filter(({ path }) => sees(viewer, path))
    .map(({ path, why }) => `${nameIn(root, path)} (${uncoveredWords(why)})`);
  const more = uncoveredCount > uncovered.length ? ", among others" : "";
  const limits = names.length > 0 ? [`What ${id} did to these can't be undone: ${some(names)}${more}.`] : [];
  if (!head) return limits;
  const moved = `${id} moved HEAD in ${quote(root)} from ${head.from}, and undo leaves git alone.`;
  if (!/^[0-9a-f]{40,64}$/.test(head.from)) return [...limits, moved];
  const back = head.from.slice(0, 12);
  return [
    ...limits,
    `${moved} To return and keep the files, run \`git reset ${back}\`; ` +
      "if it switched branches, first `git symbolic-ref HEAD refs/heads/OLD_BRANCH`.",
  ];
}
