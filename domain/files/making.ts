import { COVERAGE } from "../../ports/checkpoints.js";
import { Failure } from "../../ports/failure.js";
import type { Found, FsPort, TreePort } from "../../ports/fs.js";
import type { EntryToSave, HistoryPort } from "../../ports/history.js";
import type { PathPermit } from "../../ports/permit.js";
import { quote } from "../common/text.js";
import { joinPath, namesFolder, splitPath } from "../paths/names.js";
import { contains, pathRules } from "../paths/path-rules.js";
import { type FileContext, journalled, makingFolders, missing } from "./changes.js";
import { requireFree, wholePathHint } from "./moves.js";
import { createPace } from "./pace.js";

export const COPY_LIMITS = { entries: 20_000, gib: 10 } as const;

/** An entry of the original, and where its copy goes. `names` are all that a folder holds. */
export interface Original {
  readonly path: string;
  readonly to: string;
  readonly names?: readonly string[];
}

export interface WantedCopy {
  readonly from: PathPermit<"read">;
  readonly to: PathPermit<"place">;
  readonly typed: string;
  /** Those that the gate does not let be made. The first is the top, and a folder comes before what it holds. */
  refusedAmong(originals: readonly Original[]): Promise<ReadonlySet<Original>>;
}

export interface Copied {
  readonly id: string;
  readonly made: readonly EntryToSave[];
  /** What was left out: how many can't be named, and the paths of the others. */
  readonly hidden: number;
  readonly special: readonly string[];
  readonly refused: readonly string[];
}

function portsOf({
  ports: { fs, history },
}: FileContext): Required<Pick<FsPort, "tree" | "copy" | "makeFolder"> & Pick<HistoryPort, "saveEntries">> {
  const { tree } = fs;
  if (!tree || !fs.copy || !fs.makeFolder || !history.saveEntries)
    throw new Failure("This file system or history can't copy or make folders. write_file makes a file's folders.");
  return {
    tree,
    copy: fs.copy.bind(fs),
    makeFolder: fs.makeFolder.bind(fs),
    saveEntries: history.saveEntries.bind(history),
  };
}

/** A folder and those above it, `count` in all, outermost first. */
async function newFolders(
  context: FileContext,
  permit: PathPermit,
  path: string,
  count: number,
): Promise<EntryToSave[]> {
  if (count === 0) return [];
  const found = await portsOf(context).tree.look(permit, { path });
  const { folder } = splitPath(pathRules(context.ports.machine.platform), path);
  const own = found?.kind === "folder" ? [{ path, after: found }] : [];
  return [...(await newFolders(context, permit, folder, count - 1)), ...own];
}

/** Undefined if the folder was there already. */
export function makeFolder(context: FileContext, permit: PathPermit<"write">): Promise<string | undefined> {
  const { fs } = context.ports;
  const { path } = permit;
  const { makeFolder: make, saveEntries } = portsOf(context);
  return context.locks.hold([path], context.signal, async () => {
    const there = await fs.fingerprint(permit, -1);
    if (there === "folder") return undefined;
    if (there) throw new Failure(`${quote(path)} already exists, and is not a folder. Move or trash it first.`);
    const facts = { kind: "mkdir", path, madeFolders: (await fs.missingFolders(permit)) + 1 } as const;
    return journalled(context, async (id, record) => {
      await record(facts);
      await make(permit, async () => {
        const made = await newFolders(context, permit, path, facts.madeFolders);
        await record({ ...facts, ...(await saveEntries(id, made, context.permit)) });
      });
    });
  });
}

async function survey(
  context: FileContext,
  tree: TreePort,
  { from, to }: WantedCopy,
  top: Found,
): Promise<{ originals: Original[]; hidden: number; special: string[] }> {
  const rules = pathRules(context.ports.machine.platform);
  const pace = createPace(context.ports.clock, context.signal);
  const [originals, special]: [Original[], string[]] = [[], []];
  let [hidden, bytes] = [0, 0];
  async function visit(path: string, target: string, found: Found | undefined): Promise<void> {
    if (!found) return;
    if (found.kind === "other") {
      if (from.reveals(path)) special.push(path);
      else hidden++;
      return;
    }
    const names = found.kind === "folder" ? (await tree.names(from, { path })).sort() : undefined;
    originals.push({ path, to: target, names });
    if (found.kind === "file") bytes += found.size;
    if (originals.length > COPY_LIMITS.entries || bytes > COPY_LIMITS.gib * 1024 ** 3)
      throw new Failure(
        `Nothing was copied: ${quote(from.path)} is over the limit of ${COPY_LIMITS.entries} files and folders or ` +
          `${COPY_LIMITS.gib} GiB. Copy it in parts, or with a command.`,
      );
    for (const name of names ?? []) {
      await pace();
      const inner = joinPath(rules, path, name);
      await visit(inner, joinPath(rules, target, name), await tree.look(from, { path: inner }));
    }
  }
  await visit(from.path, to.path, top);
  return { originals, hidden, special };
}

/** As in a checkpoint, large files are not saved. An undo puts those in the trash. */
function withinBudget(made: readonly EntryToSave[]): EntryToSave[] {
  const sizes = made.map(({ after }) => (after?.kind === "file" ? after.size : 0));
  const fits = (limit: number): boolean =>
    sizes.reduce((total, size) => total + (size > limit ? 0 : size), 0) <= COVERAGE.projectBytes;
  const limit = COVERAGE.fileBytes.find(fits) ?? COVERAGE.projectBytes / COPY_LIMITS.entries;
  return made.map(({ path, after }) => ({
    path,
    after: after?.kind === "file" && after.size > limit ? { ...after, content: undefined } : after,
  }));
}

export function copyEntry(context: FileContext, wanted: WantedCopy): Promise<Copied> {
  const { ports, signal, onNote } = context;
  const { from, to, typed } = wanted;
  const { tree, copy, saveEntries } = portsOf(context);
  const rules = pathRules(ports.machine.platform);
  const { folder } = splitPath(rules, to.path);
  const hint = wholePathHint(rules, "copy", from.path, to.path);
  return context.locks.hold([from.path, to.path], signal, async () => {
    const top = await tree.look(from, { path: from.path });
    if (!top) throw await missing(context, from);
    if (top.kind === "other")
      throw new Failure(`${quote(from.path)} is a pipe, socket or device, and can't be copied.`);
    if (contains(rules, from.path, folder))
      throw new Failure(`${quote(from.path)} can't be copied into itself. Choose a place outside it.`);
    if (top.kind !== "folder" && namesFolder(rules, typed))
      throw new Failure(`${quote(typed)} names a folder. ${hint}`);
    await requireFree(context, to, to.path, hint);
    const { originals, hidden, special } = await survey(context, tree, wanted, top);
    const refused = await wanted.refusedAmong(originals);
    const allowed = new Map(originals.filter((each) => !refused.has(each)).map(({ path, names }) => [path, names]));
    const namesIn = (path: string): string[] =>
      allowed.get(path)?.filter((name) => allowed.has(joinPath(rules, path, name))) ?? [];
    let made: readonly EntryToSave[] = [];
    const id = await makingFolders(context, to, (madeFolders) =>
      journalled(context, async (id, record) => {
        const facts = { kind: "copy", from: from.path, path: to.path, madeFolders } as const;
        // The folders come before the content, and a kill would leave them unaccounted for.
        if (madeFolders) await record(facts);
        async function beforeCommit(entries: readonly EntryToSave[]): Promise<void> {
          made = entries;
          const all = [...(await newFolders(context, to, folder, madeFolders ?? 0)), ...withinBudget(made)];
          await record({ ...facts, ...(await saveEntries(id, all, context.permit)) });
        }
        await copy(from, to, { namesIn, signal, onNote, beforeCommit });
      }),
    );
    return { id, made, hidden, special, refused: [...refused].map(({ path }) => path) };
  });
}
