import * as z from "zod";
import { orRefused, Refused } from "../../ports/failure.js";
import type { PathPermit } from "../../ports/permit.js";
import { defineTool, type ToolCall } from "../calls/tool.js";
import { count } from "../common/bytes.js";
import { quote } from "../common/text.js";
import { COPY_LIMITS, copyEntry, makeFolder, type Original } from "../files/making.js";
import { moveEntries, targetOf, type WantedMove } from "../files/moves.js";
import { createPace } from "../files/pace.js";
import { GIT_FOLDER_MARKERS, isGitFolder } from "../grant/git-layout.js";
import type { PathNeed } from "../grant/needs.js";
import { joinPath, splitPath } from "../paths/names.js";
import { contains, pathRules } from "../paths/path-rules.js";
import { some } from "../undo/wording.js";
import { changed, changeDeadlineMs, fileContextOf } from "./files-change.js";

const MAX_MOVES = 1000;
/** The gate decides this many paths without a pause, and they share an audit line. */
export const PATHS_AT_ONCE = 500;

const ends = z.strictObject({ from: z.string(), to: z.string() });
type Ends = z.output<typeof ends>;

/** Each move with the start of its arguments' names, by which the owner is shown its paths. */
const movesOf = ({ from = "", to = "", moves }: Partial<Ends> & { moves?: Ends[] }): (Ends & { key: string })[] =>
  moves?.length ? moves.map((move, index) => ({ ...move, key: `moves.${index + 1}.` })) : [{ from, to, key: "" }];

/** Steps that are each harmless can together make a git folder, whose settings run code. */
export function mayMakeGitFolder({ ports }: ToolCall<"write">, path: string): boolean {
  const rules = pathRules(ports.machine.platform);
  const names = rules.fold(path).split(rules.separator);
  return GIT_FOLDER_MARKERS.some((marker) => names.includes(rules.fold(marker)));
}

export const moveFile = defineTool({
  name: "move_file",
  title: "Move or rename",
  description:
    "Moves or renames a file, folder or link. to is the whole new path; its folders are made. Never overwrites. " +
    "For many, give moves instead: all or none, and one change to undo.",
  effect: "change",
  input: z
    .strictObject({
      from: z.string().optional(),
      to: z.string().optional(),
      moves: z.array(ends).max(MAX_MOVES).optional(),
    })
    .refine(({ from, to, moves }) => (moves?.length ? !from && !to : from !== undefined && to !== undefined), {
      error: "give either from and to, or moves with at least one {from, to}",
    }),
  audit: { from: "text", to: "text", moves: "text" },
  switches: ["write"],
  paths: (args): Record<string, PathNeed> =>
    Object.fromEntries(
      movesOf(args).flatMap(({ from, to, key }) => [
        [`${key}from`, { path: from, access: "remove" }],
        [`${key}to`, { path: to, access: "place" }],
      ]),
    ),
  deadlineMs: changeDeadlineMs,
  async run(args, call) {
    const rules = pathRules(call.ports.machine.platform);
    const context = fileContextOf(call);
    const given = movesOf(args).map(({ to, key }) => ({
      from: call.paths[`${key}from`] as PathPermit<"remove">,
      to: call.paths[`${key}to`] as PathPermit<"place">,
      typed: to,
    }));
    const wanted = given.filter((each) => targetOf(rules, each) !== each.from.path);
    const askAgain = async ({ from, to }: WantedMove): Promise<void> => {
      if (![from, to].some(({ path }) => mayMakeGitFolder(call, path))) return;
      const paths = { from: { path: from.path, access: "remove" }, to: { path: to.path, access: "place" } } as const;
      await call.authorize({ switches: ["write"], paths });
    };
    const { id, moves, stopped } = await moveEntries(context, wanted.length > 0 ? wanted : given, askAgain);
    const notes = [...new Set(context.notes)];
    if (wanted.length < given.length)
      notes.push(`Left ${given.length - wanted.length} whose from and to are the same.`);
    const last = `${quote(moves.at(-1)?.path ?? "")} to ${quote(moves.at(-1)?.to ?? "")}`;
    if (stopped !== undefined) {
      const summary = `Stopped after ${moves.length} of ${wanted.length} moves, the last ${last}.`;
      return { ...changed(summary, id, stopped, "undo_change reverses them.", ...notes), isError: true };
    }
    const folders = new Set(moves.map(({ to }) => splitPath(rules, to).folder));
    const where = folders.size === 1 ? quote([...folders].join()) : count(folders.size, "folder");
    return changed(moves.length === 1 ? `Moved ${last}.` : `Moved ${moves.length} items into ${where}.`, id, ...notes);
  },
});

/** Asks about many at once, and halves a list that is refused. What a refused folder holds is not asked about. */
async function refusedAmong(call: ToolCall<"write">, originals: readonly Original[]): Promise<Set<Original>> {
  const rules = pathRules(call.ports.machine.platform);
  const pace = createPace(call.ports.clock, call.signal);
  const refused = new Set<Original>();
  let last: Original | undefined;
  // The gate can't see a git folder that is not there yet, so it is asked whether a `.git` may be made in it.
  const placesOf = ({ to, names = [] }: Original): string[] =>
    isGitFolder((marker) => names.some((name) => rules.fold(name) === rules.fold(marker)))
      ? [to, joinPath(rules, to, ".git")]
      : [to];
  async function ask(list: readonly Original[]): Promise<void> {
    const open = list.filter(({ to }) => !last || !contains(rules, last.to, to));
    if (open.length === 0) return;
    await pace();
    const needs = open.flatMap(placesOf).map((path, index) => [index, { path, access: "place" }] as const);
    const given = await orRefused(call.authorize({ switches: ["write"], paths: Object.fromEntries(needs) }));
    if (!(given instanceof Refused)) return;
    if (open.length > 1) {
      await ask(open.slice(0, open.length >> 1));
      return ask(open.slice(open.length >> 1));
    }
    call.signal.throwIfAborted();
    if (open[0] === originals[0]) throw given;
    refused.add((last = open[0] as Original));
  }
  for (let at = 0; at < originals.length; at += PATHS_AT_ONCE) await ask(originals.slice(at, at + PATHS_AT_ONCE));
  return refused;
}

export const copyFile = defineTool({
  name: "copy_file",
  title: "Copy",
  description:
    "Copies a file or folder. to is the whole new path; its folders are made. Never overwrites. " +
    `Up to ${COPY_LIMITS.entries} entries and ${COPY_LIMITS.gib} GiB.`,
  effect: "change",
  input: ends,
  audit: { from: "text", to: "text" },
  switches: ["write"],
  paths: ({ from, to }) => ({ from: { path: from, access: "read" }, to: { path: to, access: "place" } }),
  deadlineMs: changeDeadlineMs,
  async run({ to: typed }, call) {
    const { from, to } = call.paths;
    const context = fileContextOf(call);
    const wanted = { from, to, typed, refusedAmong: (all: readonly Original[]) => refusedAmong(call, all) };
    const { id, made, hidden, special, refused } = await copyEntry(context, wanted);
    const bytes = made.reduce((total, { after }) => total + (after?.kind === "file" ? after.size : 0), 0);
    const size = (made.length > 1 ? `${count(made.length - 1, "item")} inside, ` : "") + count(bytes, "byte");
    const leftOut = [
      hidden > 0 && `Left out ${count(hidden, "hidden or protected item")}.`,
      refused.length > 0 &&
        `Left out, as their copies would be hidden, protected or run code: ${some(refused.map(quote), 10)}.`,
      special.length > 0 && `Left out pipes, sockets and devices: ${some(special.map(quote))}.`,
    ].filter((line) => line !== false);
    return changed(`Copied ${quote(from.path)} to ${quote(to.path)} (${size}).`, id, ...leftOut, ...context.notes);
  },
});

export const makeDir = defineTool({
  name: "make_dir",
  title: "Make a folder",
  description: "Makes an empty folder and its parents. The other file tools make the folders that they need.",
  effect: "change",
  input: z.strictObject({ path: z.string() }),
  audit: { path: "text" },
  switches: ["write"],
  paths: ({ path }) => ({ folder: { path, access: "write" } }),
  async run(_args, call) {
    const context = fileContextOf(call);
    const shown = quote(call.paths.folder.path);
    const id = await makeFolder(context, call.paths.folder);
    return id === undefined
      ? `${shown} is already a folder. Nothing was changed.`
      : changed(`Made ${shown}.`, id, ...context.notes);
  },
});
