import type { ChangedEntry } from "../../ports/checkpoints.js";
import { Failure } from "../../ports/failure.js";
import { type Change, RETENTION, type Version } from "../../ports/history.js";
import { covers, type Permit } from "../../ports/permit.js";
import type { History } from "../../ports/released.js";
import { type Day, passDay } from "../files/history/days.js";
import { packed } from "../files/history/saved.js";
import type { MemoryDisk } from "./disk.js";
import { fingerprintOfBytes, gather } from "./fs.js";
import type { MemoryDeps } from "./deps.js";

/** Saved versions lie on the memory disk. Changes are pruned by age only. */
export function createMemoryHistory(disk: MemoryDisk, { machine, clock }: MemoryDeps): History {
  const changes = new Map<string, Change>();
  const packs = new Map<string, { entries: ChangedEntry[]; bytes: Uint8Array }>();
  const inState = (...names: string[]): string => disk.paths.join(machine.stateDir, ...names);
  const locate = ({ id, kind, path }: Change): string =>
    kind === "trash" ? inState("trash", id, disk.paths.basename(path)) : inState("changes", `${id}.before`);
  const forget = (id: string): void => {
    if (disk.children(inState("trash", id)).length > 0) return;
    changes.delete(id);
    packs.delete(id);
    for (const version of ["before", "undone"]) disk.remove(inState("changes", `${id}.${version}`));
  };
  const covered = (permit: Permit | undefined, change: Change | undefined): boolean =>
    change !== undefined && (!permit || covers(permit, change.link));
  function* version(id: string, which: Version): Generator<Uint8Array> {
    const node = disk.get(inState("changes", `${id}.${which}`));
    if (node?.kind !== "file") throw new Failure("The saved version can't be read: it does not exist.");
    yield node.bytes;
  }
  let ids = 0;
  let days: readonly Day[] = [];
  const latestId = (): string => String(ids).padStart(12, "0");

  return {
    newId: async () => {
      ids++;
      return latestId();
    },
    record: async (change) => void changes.set(change.id, change),
    forget: async (id) => forget(id),
    find: async (id, permit) => (covered(permit, changes.get(id)) ? changes.get(id) : undefined),
    async *newestFirst(permit) {
      yield* [...changes.values()].filter((change) => covered(permit, change)).sort((a, b) => (a.id < b.id ? 1 : -1));
    },
    async save(id, version, content) {
      const bytes = await gather(content);
      disk.put(inState("changes", `${id}.${version}`), bytes);
      return fingerprintOfBytes(bytes);
    },
    async saveEntries(id, given) {
      const entries: ChangedEntry[] = [];
      const bytes = await gather(packed(given, entries));
      packs.set(id, { entries, bytes });
      return { entries: entries.length, savedBytes: bytes.length };
    },
    async *entries(id) {
      yield* packs.get(id)?.entries ?? [];
    },
    content: (id, { offset = 0, size }) => [packs.get(id)?.bytes.subarray(offset, offset + size) ?? new Uint8Array()],
    saved: (id) => version(id, "before"),
    version,
    locate,
    strayTrash: async () =>
      disk
        .children(inState("trash"))
        .filter(({ name }) => !changes.has(name))
        .flatMap(({ name: id }) =>
          disk
            .children(inState("trash", id))
            .map(({ name }) => ({ id, at: new Date(clock.now()).toISOString(), location: inState("trash", id, name) })),
        ),
    async tidy() {
      const passed = passDay(days, clock.now(), latestId(), RETENTION.days);
      days = passed.days;
      if (passed.expired !== "") for (const id of changes.keys()) if (id <= passed.expired) forget(id);
    },
  };
}
