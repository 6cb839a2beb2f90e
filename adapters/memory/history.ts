import { Failure } from "../../ports/failure.js";
import { type Change, RETENTION } from "../../ports/history.js";
import type { History } from "../../ports/released.js";
import type { MemoryDisk } from "./disk.js";
import { fingerprintOfBytes, gather } from "./fs.js";
import type { MemoryDeps } from "./deps.js";

/** Saved versions lie on the memory disk. Changes are pruned by age only. */
export function createMemoryHistory(disk: MemoryDisk, { machine, clock }: MemoryDeps): History {
  const changes = new Map<string, Change>();
  const inState = (...names: string[]): string => disk.paths.join(machine.stateDir, ...names);
  const locate = ({ id, kind, path }: Change): string =>
    kind === "trash" ? inState("trash", id, disk.paths.basename(path)) : inState("changes", `${id}.before`);
  const forget = (id: string): void => {
    if (disk.children(inState("trash", id)).length > 0) return;
    changes.delete(id);
    for (const version of ["before", "undone"]) disk.remove(inState("changes", `${id}.${version}`));
  };
  let ids = 0;

  return {
    newId: async () => String(++ids).padStart(12, "0"),
    record: async (change) => void changes.set(change.id, change),
    forget: async (id) => forget(id),
    find: async (id) => changes.get(id),
    async *newestFirst() {
      yield* [...changes.values()].sort((a, b) => (a.id < b.id ? 1 : -1));
    },
    async save(id, version, content) {
      const bytes = await gather(content);
      disk.put(inState("changes", `${id}.${version}`), bytes);
      return fingerprintOfBytes(bytes);
    },
    *saved(id) {
      const node = disk.get(inState("changes", `${id}.before`));
      if (node?.kind !== "file") throw new Failure("The saved version can't be read: it does not exist.");
      yield node.bytes;
    },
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
      for (const { id, at } of changes.values())
        if (clock.now() - Date.parse(at) > RETENTION.days * 24 * 3600_000) forget(id);
    },
  };
}
