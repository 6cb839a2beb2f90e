import { lstatSync } from "node:fs";
import { readFile, rm } from "node:fs/promises";
import { setImmediate as nextTurn } from "node:timers/promises";
import { join } from "node:path";
import * as z from "zod/mini";
import type { RETENTION } from "../../../ports/history.js";
import { writeJson } from "../../state/state-file.js";
import { ignore } from "../disk/failures.js";
import { passDay } from "./days.js";
import { FILES_PER_TURN, ID, idOf, namesIn } from "./names.js";

export type Retention = Readonly<Record<keyof typeof RETENTION, number>>;

/** A change is large when its saved versions exceed this share of the size limit. */
const LARGE_SHARE = 1 / 16;
/** What changes wrote is kept only for `diff`, so it has this share on top and never pushes an undo out. */
const WRITTEN_SHARE = 1 / 4;

const storedDays = z.object({ days: z.array(z.object({ date: z.number(), upTo: z.string() })) });

interface Kept {
  readonly id: string;
  readonly files: string[];
  bytes: number;
  writtenBytes: number;
  undone: boolean;
}

async function newestFirst(folder: string): Promise<Kept[]> {
  const byId = new Map<string, Kept>();
  let measured = 0;
  for (const name of (await namesIn(folder)).sort().reverse()) {
    const id = idOf(name);
    if (!ID.test(id)) continue;
    const kept = byId.get(id) ?? { id, files: [], bytes: 0, writtenBytes: 0, undone: false };
    byId.set(id, kept);
    kept.files.push(join(folder, name));
    kept.undone ||= name.endsWith(".undone");
    if (name.endsWith(".json")) continue;
    const size = lstatSync(join(folder, name), { throwIfNoEntry: false })?.size ?? 0;
    kept[name.endsWith(".after") ? "writtenBytes" : "bytes"] += size;
    if (++measured % FILES_PER_TURN === 0) await nextTurn();
  }
  return [...byId.values()];
}

async function expiredUpTo(file: string, now: number, latest: string, limit: number): Promise<string> {
  const known = await readFile(file, "utf8").then(JSON.parse).catch(ignore);
  const before = storedDays.safeParse(known).data?.days ?? [];
  const { days, expired } = passDay(before, now, latest, limit);
  // On a full disk the day goes uncounted, and pruning is needed all the more.
  if (days !== before && latest !== "") await writeJson(file, { version: 1, days }).catch(ignore);
  return expired;
}

/** What does not fit, where what can still be undone comes first, and then what is newer. */
function beyond(limit: number, changes: readonly Kept[]): Kept[] {
  let bytes = 0;
  return changes
    .toSorted((a, b) => Number(a.undone) - Number(b.undone))
    .filter((change) => change.bytes > 0 && (bytes += change.bytes) > limit);
}

/**
 * Large and small changes each have the size limit to themselves, and the largest is not counted,
 * so no one change pushes another out. Resolves to how many changes that could be undone were dropped for space.
 */
export async function prune(folder: string, daysFile: string, now: number, retention: Retention): Promise<number> {
  const all = await newestFirst(folder);
  const expired = await expiredUpTo(daysFile, now, all[0]?.id ?? "", retention.days);
  const isOld = ({ id }: Kept, index: number): boolean => id <= expired || index >= retention.changes;
  const recent = all.filter((change, index) => !isOld(change, index));
  const isLarge = ({ bytes }: Kept): boolean => bytes > retention.bytes * LARGE_SHARE;
  const large = recent.filter(isLarge);
  const small = recent.filter((change) => !isLarge(change));
  const largest = Math.max(0, ...large.map(({ bytes }) => bytes));
  const crowded = [...beyond(retention.bytes + largest, large), ...beyond(retention.bytes, small)];
  for (const { files } of [...all.filter(isOld), ...crowded]) {
    // The record goes first, so that a kill leaves none without its saved version.
    const ordered = files.toSorted((a, b) => Number(b.endsWith(".json")) - Number(a.endsWith(".json")));
    for (const file of ordered) await rm(file, { force: true });
  }
  let written = 0;
  for (const { id, writtenBytes } of recent)
    if (writtenBytes > 0 && (written += writtenBytes) > retention.bytes * WRITTEN_SHARE)
      await rm(join(folder, `${id}.after`), { force: true });
  return crowded.filter(({ undone }) => !undone).length;
}
