import { type Chunks, FileFailure, isFault, type OnNote, type OpenFile } from "../../ports/fs.js";
import type { Change } from "../../ports/history.js";
import type { PathPermit, Permit } from "../../ports/permit.js";
import type { ToolPorts } from "../../ports/ports.js";
import { quote } from "../common/text.js";
import { isoTime } from "../common/time.js";
import { chunksOf, count, MIB } from "../common/bytes.js";
import { withSuggestion } from "./near-miss.js";
import type { PathLocks } from "./path-locks.js";
import { requireRevision, revisionAfter } from "./revision.js";

/** A larger file is recognised after a move by its size, so that renaming a video does not read it. */
export const MOVE_HASH_BYTES: number = 32 * MIB;
const WRITE_ATTEMPTS = 10;
/** What a change wrote is saved for `diff` up to this size. Appends come in long runs, and each would copy the file. */
const SAVED_AFTER_BYTES = { written: MIB, appended: 64 * 1024 };

export interface FileContext {
  readonly ports: Pick<ToolPorts, "fs" | "history" | "clock" | "machine">;
  readonly permit: Permit<"write">;
  readonly locks: PathLocks;
  readonly signal: AbortSignal;
  readonly onNote?: OnNote;
  readonly mayChange?: (path: string) => Promise<boolean>;
}

/** What to do to a file. Without `content` it is left alone. */
export interface Rewrite {
  readonly kind: "create" | "overwrite" | "edit" | "append";
  readonly content?: Chunks;
  /** What an append adds, so that the rest need not be written again. */
  readonly bytes?: Uint8Array;
}

export async function openIfThere({ ports }: FileContext, permit: PathPermit<"write">): Promise<OpenFile | undefined> {
  try {
    return await ports.fs.open(permit);
  } catch (error) {
    if (isFault(error, "missing")) return undefined;
    throw error;
  }
}

type Facts = Omit<Change, "id" | "at" | "link">;

/** Applies the history's limits, and says what that cost. */
export async function tidyHistory({ ports: { history }, onNote }: FileContext): Promise<void> {
  const lost = history.makeRoom ? await history.makeRoom() : await history.tidy();
  if (lost)
    onNote?.(`The space for saved versions is full, so ${count(lost, "older change")} can no longer be undone.`);
}

/**
 * A change is recorded before it happens, so that a crash can leave a record too many but never a change without one.
 * The history drops that record once it sees that the step never ended.
 */
export async function journalled(
  context: FileContext,
  act: (id: string, record: (facts: Facts) => Promise<Change>) => Promise<unknown>,
): Promise<string> {
  const { ports, permit } = context;
  const { history, clock } = ports;
  const id = await history.newId(permit);
  let recorded = true;
  try {
    await history.begin?.(id, "do", permit);
    await act(id, async (facts) => {
      const change = { id, at: isoTime(clock), link: permit.link, ...facts };
      await history.record(change, permit);
      return change;
    });
  } catch (error) {
    await history.forget(id, permit).catch(() => (recorded = false));
    throw error;
  } finally {
    await history.end?.(id, recorded, permit);
  }
  await tidyHistory(context);
  return id;
}

export async function makingFolders<T>(
  { ports: { fs } }: FileContext,
  permit: PathPermit<"write" | "place">,
  act: (madeFolders: number | undefined) => Promise<T>,
): Promise<T> {
  const missing = await fs.missingFolders(permit);
  try {
    return await act(missing || undefined);
  } catch (error) {
    await fs.removeEmptyFolders(permit, missing);
    throw error;
  }
}

type Recorder = (facts: Facts) => Promise<unknown>;

/** It comes last and may fail, since undo does not need it. A history that can't read it back is not given it. */
async function saveAfter({ ports: { history }, permit }: FileContext, id: string, content: Chunks): Promise<void> {
  if (history.version) await history.save(id, "after", content, permit).catch(() => undefined);
}

/** Passes content through, and has a copy afterwards if it was small. */
function copying(content: Chunks, limit: number): AsyncIterable<Uint8Array> & { copy?: Uint8Array[] } {
  return {
    async *[Symbol.asyncIterator]() {
      const copy: Uint8Array[] = [];
      let size = 0;
      for await (const chunk of content) {
        if ((size += chunk.length) <= limit) copy.push(chunk);
        yield chunk;
      }
      if (size <= limit) this.copy = copy;
    },
  };
}

/** False if the file can't be added to where it is. */
async function appendInPlace(
  { ports, signal, onNote, mayChange }: FileContext,
  permit: PathPermit<"write">,
  bytes: Uint8Array,
  record: Recorder,
): Promise<boolean> {
  let facts: Facts = { kind: "append", path: permit.path, addedBytes: bytes.length };
  const offset = await ports.fs.append?.(permit, bytes, {
    signal,
    onNote,
    mayChange,
    async beforeCommit(added, keptBytes) {
      facts = { ...facts, added, keptBytes };
      await record(facts);
    },
  });
  // Another program appended first, and what it added is not this change's to undo.
  if (offset !== undefined && offset !== facts.keptBytes)
    await record({ ...facts, keptBytes: offset }).catch(() =>
      onNote?.("This append can't be undone, because its record could not be saved."),
    );
  return offset !== undefined;
}

function commit(
  context: FileContext,
  permit: PathPermit<"write">,
  old: OpenFile | undefined,
  { kind, bytes }: Rewrite,
  content: Chunks,
): Promise<string> {
  const { ports, signal } = context;
  return makingFolders(context, permit, (madeFolders) =>
    journalled(context, async (id, record) => {
      const limit = SAVED_AFTER_BYTES[kind === "append" ? "appended" : "written"];
      if (kind === "append" && old && bytes && (await appendInPlace(context, permit, bytes, record))) {
        if (old.size + bytes.length <= limit) await saveAfter(context, id, content);
        return;
      }
      const written = copying(content, limit);
      // The folders come before the content, and a kill would leave them unaccounted for.
      if (madeFolders) await record({ kind, path: permit.path, madeFolders });
      await ports.fs.write(permit, written, {
        replacing: old?.stamp,
        onNote: context.onNote,
        mayChange: context.mayChange,
        signal,
        async beforeCommit(after) {
          const before =
            old && kind !== "append"
              ? await ports.history.save(id, "before", chunksOf(old, old.size, signal), context.permit)
              : undefined;
          // Windows can't replace a file that is open.
          old?.close();
          await record({
            kind,
            path: permit.path,
            before,
            after,
            keptBytes: kind === "append" ? old?.size : undefined,
            madeFolders,
          });
        },
      });
      if (written.copy) await saveAfter(context, id, written.copy);
    }),
  );
}

/**
 * Replaces a file with what `plan` makes of it.
 * If someone else changes the file meanwhile, the plan is made again from their version.
 * With a `revision`, the file must be that one, and a note names the next.
 */
export function rewriteFile<Plan extends Rewrite>(
  context: FileContext,
  permit: PathPermit<"write">,
  plan: (old: OpenFile | undefined) => Promise<Plan>,
  revision?: string,
): Promise<Plan & { id?: string }> {
  return context.locks.hold([permit.path], context.signal, async () => {
    for (let attempt = 1; ; attempt++) {
      const old = await openIfThere(context, permit);
      let planned: Plan | undefined;
      try {
        if (revision !== undefined) await requireRevision(old, permit.path, revision);
        planned = await plan(old);
        if (!planned.content) return planned;
        const id = await commit(context, permit, old, planned, planned.content);
        if (revision !== undefined)
          await revisionAfter(planned.content, () => context.ports.fs.open(permit)).then(
            (next) => context.onNote?.(`Revision ${next}.`),
            () => context.onNote?.("Read it again for its new revision."),
          );
        return { ...planned, id };
      } catch (error) {
        // An edit or an append builds on the other change. Writing the whole file again would wipe it out.
        if (
          !isFault(error, "changed") ||
          attempt === WRITE_ATTEMPTS ||
          (planned?.kind !== "edit" && planned?.kind !== "append")
        )
          throw error;
      } finally {
        old?.close();
      }
    }
  });
}

export function missing({ ports }: FileContext, permit: PathPermit): Promise<unknown> {
  return withSuggestion(ports, permit, new FileFailure("missing", `${quote(permit.path)} does not exist.`));
}

export function trashEntry(
  context: FileContext,
  permit: PathPermit<"remove">,
): Promise<{ id: string; location: string }> {
  const { ports, signal } = context;
  return context.locks.hold([permit.path], signal, async () => {
    if ((await ports.fs.fingerprint(permit, 0)) === undefined) throw await missing(context, permit);
    let location = "";
    const id = await journalled(context, async (id, record) => {
      location = ports.history.locate(await record({ kind: "trash", path: permit.path }));
      await ports.fs.trash(permit, id, signal, context.onNote);
    });
    return { id, location };
  });
}
