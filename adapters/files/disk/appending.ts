import { constants, fstatSync, ftruncateSync } from "node:fs";
import type { FileHandle } from "node:fs/promises";
import { type AppendOptions, FileFailure, type InPlaceOptions } from "../../../ports/fs.js";
import type { PathPermit } from "../../../ports/permit.js";
import { makeFolders } from "../../state/make-folders.js";
import { writeNew } from "./drafts.js";
import { explained, fileFailure, ignore, quoted } from "./failures.js";
import { readFrom, takeBack, withKit, withOpen } from "./mending.js";
import { changeableNames, identityOf } from "./other-names.js";
import type { Spot } from "./pinned.js";
import { requireStamp } from "./renaming.js";
import { changedWithIt, requireWritable, type Writer } from "./writing.js";

/** Undefined if the file has to be written whole: to part it from other names, or since writing clears set-id bits. */
async function inPlace<T>(
  permit: PathPermit<"write">,
  spot: Spot,
  flags: number,
  options: InPlaceOptions,
  use: (handle: FileHandle, requireSameFile: () => void) => Promise<T>,
): Promise<T | undefined> {
  const { nlink, mode, ino } = await requireWritable(spot);
  const identity = identityOf(spot.route);
  if (mode & 0o6000) return undefined;
  const names = nlink > 1 ? await changeableNames(permit, nlink, options) : [];
  if (!names) return undefined;
  const result = await withOpen(spot, constants.O_RDWR | flags, (handle) =>
    use(handle, () => {
      const now = fstatSync(handle.fd);
      if (now.ino !== ino || now.nlink !== nlink || identityOf(spot.route) !== identity)
        throw fileFailure("changed", spot.path);
    }),
  );
  if (names.length > 0) options.onNote?.(changedWithIt(names));
  return result;
}

/** Resolves to where the bytes landed, which is further on if another program appended first. */
async function add(spot: Spot, handle: FileHandle, bytes: Uint8Array): Promise<number> {
  const { size: offset } = fstatSync(handle.fd);
  let written = 0;
  try {
    while (written < bytes.length) written += (await handle.write(bytes, written)).bytesWritten;
    await handle.sync();
  } catch (error) {
    if (written === 0 || (await takeBack(spot, offset, bytes.subarray(0, written)).catch(ignore))) throw error;
    throw new FileFailure(
      "other",
      `Only ${written} of ${bytes.length} bytes were appended to ${quoted(spot.path)} before its disk filled up or ` +
        "failed. They are still there, since taking them out could cut off what another program added.",
    );
  }
  const grown = fstatSync(handle.fd).size - offset;
  return grown === bytes.length ? offset : offset + Math.max(0, readFrom(handle.fd, offset, grown).indexOf(bytes));
}

/** The addition is safe in the state folder first, so that the part of it that a kill leaves can be recognised. */
export function append(
  { stateDir, exclusively }: Writer,
  permit: PathPermit<"write">,
  spot: Spot,
  bytes: Uint8Array,
  options: AppendOptions,
): Promise<number | undefined> {
  return inPlace(permit, spot, constants.O_APPEND, options, (handle, requireSameFile) =>
    withKit(stateDir, async (kit) => {
      await explained(kit.folder, makeFolders(kit.folder));
      const fingerprint = await explained(stateDir, writeNew(kit.at("new"), 0o600, [bytes]));
      let offset = 0;
      await exclusively(async () => {
        const { size } = await handle.stat();
        await options.beforeCommit(fingerprint, size);
        await kit.announce({ from: { path: spot.path, identity: identityOf(spot.route) }, keptBytes: size });
        options.signal?.throwIfAborted();
        requireSameFile();
        offset = await add(spot, handle, bytes);
      });
      return offset;
    }),
  );
}

export async function truncate(
  { exclusively }: Writer,
  permit: PathPermit<"write">,
  spot: Spot,
  size: number,
  options: InPlaceOptions & { readonly replacing: string },
): Promise<boolean> {
  const done = await inPlace(permit, spot, 0, options, async (handle, requireSameFile) => {
    await exclusively(async () => {
      requireSameFile();
      requireStamp(spot, options.replacing);
      ftruncateSync(handle.fd, size);
    });
    await handle.sync().catch(ignore);
    return true;
  });
  return done ?? false;
}
