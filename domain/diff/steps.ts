import type { EntryState } from "../../ports/checkpoints.js";
import type { Chunks } from "../../ports/fs.js";
import { type Change, singly } from "../../ports/history.js";
import { joinPath, splitPath } from "../paths/names.js";
import { pathRules } from "../paths/path-rules.js";
import { type Content, type DiffContext, gather, MAX_SHOWN_BYTES, type Versions } from "./versions.js";

/** One side of a step. The file tools record no mode. A link's content is its target. */
export interface Side {
  readonly kind: "file" | "link" | "folder" | "other";
  readonly mode?: number;
  readonly hash?: string;
  load(): Promise<Content>;
}

/** What one change did to one path. A side is absent where nothing was there. */
export interface Step {
  readonly change: Change;
  readonly path: string;
  readonly to?: string;
  readonly before?: Side;
  readonly after?: Side;
}

type Reader = (context: DiffContext, versions: Versions, change: Change) => AsyncIterable<Step> | Iterable<Step>;

const holding = (kind: Side["kind"], text = ""): Side => ({ kind, load: async () => new TextEncoder().encode(text) });

async function* commandSteps({ ports, permit }: DiffContext, _: Versions, change: Change): AsyncGenerator<Step> {
  const side = (state: EntryState): Side => {
    if (state.kind === "link") return holding("link", state.target);
    if (state.kind === "folder") return { ...holding("folder"), mode: state.mode };
    const { mode, hash, size } = state;
    const saved = (): Chunks | undefined =>
      hash === undefined ? undefined : ports.history.content?.(change.id, state, permit);
    return { kind: "file", mode, hash, load: async () => (size > MAX_SHOWN_BYTES ? "large" : gather(saved)) };
  };
  if (change.command?.entries === 0) return;
  for await (const { path, before, after } of ports.history.entries?.(change.id, permit) ?? [])
    yield { change, path, before: before && side(before), after: after && side(after) };
}

function* madeFolders({ ports }: DiffContext, change: Change): Generator<Step> {
  let path = change.to ?? change.path;
  for (let left = change.madeFolders ?? 0; left > 0; left--) {
    path = splitPath(pathRules(ports.machine.platform), path).folder;
    yield { change, path, after: holding("folder") };
  }
}

function* writeSteps(context: DiffContext, versions: Versions, change: Change): Generator<Step> {
  const { id, kind, path, keptBytes } = change;
  const after: Side = { kind: "file", hash: change.after, load: () => versions.after(change, path) };
  const load = async (): Promise<Content> => {
    if (kind !== "append") return gather(() => context.ports.history.saved(id, context.permit));
    const whole = await after.load();
    return typeof whole === "string" ? whole : whole.subarray(0, keptBytes);
  };
  yield* madeFolders(context, change);
  yield { change, path, before: kind === "create" ? undefined : { kind: "file", hash: change.before, load }, after };
}

function* moveSteps(context: DiffContext, versions: Versions, change: Change): Generator<Step> {
  const { path, to = path, after: hash } = change;
  const side: Side =
    hash === "folder" || hash === "other"
      ? holding(hash)
      : { kind: "file", hash, load: () => versions.after(change, to) };
  yield* madeFolders(context, change);
  yield { change, path, to, before: side, after: side };
}

/** The moves come first, so that each step has its move's place. */
function* manyMoveSteps(context: DiffContext, versions: Versions, change: Change): Generator<Step> {
  const steps = singly(change).flatMap((move) => [...moveSteps(context, versions, move)]);
  yield* steps.filter(({ to }) => to !== undefined);
  yield* new Map(steps.filter(({ to }) => to === undefined).map((step) => [step.path, step])).values();
}

async function* trashSteps({ ports, read }: DiffContext, _: Versions, change: Change): AsyncGenerator<Step> {
  const { inspector } = ports.paths;
  const rules = pathRules(ports.machine.platform);
  async function* below(path: string, kept: string, kind: Side["kind"] = "other"): AsyncGenerator<Step> {
    const before: Side =
      kind === "file"
        ? { kind, load: () => gather(() => read(kept)) }
        : holding(kind, kind === "link" ? await inspector?.linkTarget(kept) : "");
    yield { change, path, before };
    for (const entry of (kind === "folder" && (await inspector?.entries(kept))) || [])
      yield* below(joinPath(rules, path, entry.name), joinPath(rules, kept, entry.name), entry.kind);
  }
  const kept = ports.history.locate(change);
  yield* below(change.path, kept, await inspector?.kindOf(kept));
}

/** A kind that is not here, such as an undo, has no diff of its own. */
export const STEP_READERS: Partial<Record<Change["kind"], Reader>> = {
  command: commandSteps,
  create: writeSteps,
  overwrite: writeSteps,
  edit: writeSteps,
  append: writeSteps,
  move: moveSteps,
  moves: manyMoveSteps,
  copy: commandSteps,
  mkdir: commandSteps,
  trash: trashSteps,
};
