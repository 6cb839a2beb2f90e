import { closeSync, constants, fstatSync, openSync } from "node:fs";
import type { WhyUncovered } from "../../ports/checkpoints.js";
import { enter } from "./entering.js";
import { hashOf, type Pack, readAt } from "./pack.js";
import { stampOf } from "./tree.js";
import type { Unsaved } from "./walk.js";

// Without O_NONBLOCK, a file that has just become a named pipe would hang the open.
const READ = constants.O_RDONLY | (constants.O_NOFOLLOW ?? 0) | (constants.O_NONBLOCK ?? 0);

function readInto(route: string, { file }: Unsaved, maxBytes: number): Buffer | undefined {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(route, READ);
    const stats = fstatSync(descriptor);
    if (!stats.isFile() || stats.size > maxBytes) return undefined;
    // The stamp is from before the read, so a write during it shows at the next scan.
    const stamp = stampOf(stats);
    const bytes = readAt(descriptor, 0, stats.size);
    Object.assign(file, stamp, { size: bytes.length });
    return bytes;
  } catch {
    return undefined;
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

/** Puts each file's content in the pack, or notes why not. The next scan tries those again. */
export function saveContents(files: readonly Unsaved[], pack: Pack, maxBytes: number, deadline: number): void {
  let entered: { folder: string; prefix: string } | undefined;
  const save = (unsaved: Unsaved): WhyUncovered | undefined => {
    const { folder, file, earlier } = unsaved;
    if (file.size > maxBytes) return "large";
    if (performance.now() > deadline) return "late";
    try {
      if (entered?.folder !== folder) entered = { folder, prefix: enter(folder) };
    } catch {
      entered = undefined;
      return "unreadable";
    }
    const hasRoom = pack.hasRoomFor(file.size);
    const known = earlier?.kind === "file" && earlier.size === file.size ? earlier : undefined;
    if (!hasRoom && known?.hash === undefined) return "full";
    const bytes = readInto(entered.prefix + file.name, unsaved, maxBytes);
    if (!bytes) return "unreadable";
    const hash = hashOf(bytes);
    try {
      if (hash !== known?.hash && !hasRoom) return "full";
      file.offset = hash === known?.hash ? known.offset : pack.add(bytes);
    } catch {
      return "full";
    }
    file.hash = hash;
    return undefined;
  };
  for (const unsaved of files) unsaved.file.unsaved = save(unsaved);
}
