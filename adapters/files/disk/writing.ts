import { constants, renameSync, type Stats } from "node:fs";
import { access, lstat, realpath } from "node:fs/promises";
import { codeOf, messageOf } from "../../../ports/failure.js";
import { type Chunks, FileFailure, isFault, type WriteOptions } from "../../../ports/fs.js";
import type { PathPermit } from "../../../ports/permit.js";
import { makeFolders } from "../../state/make-folders.js";
import { copyFileAttributes } from "./attributes.js";
import { type Disk, until, withDraft, withPrivateDraft, writeNew } from "./drafts.js";
import { explain, explained, fileFailure, ifMissing, ignore, quoted } from "./failures.js";
import { pour, withKit, withOpen } from "./mending.js";
import { changeableNames, identityOf } from "./other-names.js";
import type { Spot } from "./pinned.js";
import { contentOf, stampOf } from "./reading.js";
import { atOnce, renameNew, requireStamp } from "./renaming.js";

const NAMES_SHOWN = 5;

export interface Writer extends Disk {
  /** Keeps this program's other calls and processes from slipping in between a check and its step. */
  readonly exclusively: (work: () => Promise<void>) => Promise<void>;
}

interface Job extends Writer {
  readonly spot: Spot;
  readonly old: Stats;
  readonly replacing: string;
  readonly options: WriteOptions;
}

/** A rename needs no right to the file it replaces, so that right is asked for here. */
export async function requireWritable(spot: Spot): Promise<Stats> {
  const stats = await lstat(spot.route).catch(ifMissing);
  if (!stats?.isFile()) throw fileFailure("changed", spot.path);
  await access(spot.route, constants.W_OK).catch((error: unknown) => {
    throw codeOf(error) === "EROFS" ? error : fileFailure("readOnly", spot.path);
  });
  if ((stats.mode & 0o222) === 0) throw fileFailure("readOnly", spot.path);
  return stats;
}

/** Keeps all that belongs to the file. Both versions go to the state folder first, to mend a failure or a kill. */
async function writeInPlace(
  { stateDir, exclusively, spot, old, replacing, options }: Job,
  content: Chunks,
): Promise<void> {
  await explained(stateDir, makeFolders(stateDir));
  await withKit(await realpath(stateDir), async (kit) => {
    await explained(kit.folder, makeFolders(kit.folder));
    const fingerprint = await explained(stateDir, writeNew(kit.at("new"), 0o600, until(options.signal, content)));
    await explained(stateDir, writeNew(kit.at("old"), 0o600, until(options.signal, contentOf(spot.path, spot.route))));
    await options.beforeCommit?.(fingerprint);
    await exclusively(() =>
      withOpen(spot, constants.O_WRONLY, async (handle) => {
        await kit.announce({ from: { path: spot.path, identity: identityOf(spot.route) } });
        options.signal?.throwIfAborted();
        if (stampOf(await handle.stat()) !== replacing) throw fileFailure("changed", spot.path);
        try {
          await pour(kit.at("new"), handle);
        } catch (error) {
          await pour(kit.at("old"), handle).catch((cause: unknown) => {
            kit.needed = true;
            throw new FileFailure(
              "other",
              `${quoted(spot.path)} is half written (${codeOf(cause) ?? messageOf(explain(cause, spot.path))}). ` +
                `Its old content is at ${quoted(kit.at("old"))}, and is put back once the disk allows.`,
            );
          });
          throw error;
        } finally {
          // Writing clears the set-id bits.
          if (old.mode & 0o6000)
            await handle
              .chmod(old.mode & 0o7777)
              .catch(() => options.onNote?.("Its setuid or setgid bit could not be kept."));
        }
      }),
    );
  });
}

/** Puts a new file in the old one's place, in one step. */
function replace(job: Job, content: Chunks): Promise<void> {
  const { runner, exclusively, spot, old, replacing, options } = job;
  return withPrivateDraft(job, spot.folder, async (draft) => {
    let alike = false;
    const fingerprint = await writeNew(draft.route, 0o600, until(options.signal, content), async (handle) => {
      const kept = await withOpen(spot, constants.O_RDONLY, ({ fd }) =>
        copyFileAttributes(runner, fd, handle.fd, options.signal),
      );
      const { uid, gid, mode } = await handle.stat();
      alike = kept.access && kept.extended && uid === old.uid && gid === old.gid && mode === old.mode;
      if (!alike) await handle.chmod((old.mode & 0o100) | 0o600).catch(ignore);
    });
    if (!alike && old.nlink === 1) return writeInPlace(job, contentOf(draft.path, draft.route));
    await options.beforeCommit?.(fingerprint);
    options.signal?.throwIfAborted();
    await exclusively(() =>
      atOnce(() => {
        requireStamp(spot, replacing);
        renameSync(draft.route, spot.route);
      }),
    );
    if (old.nlink > 1)
      options.onNote?.(
        "Only this name was changed. The file had other hard links, not all found where you may write, " +
          "and they keep the old content.",
      );
    if (!alike)
      options.onNote?.(
        "Its owner, permissions and extended attributes could not all be kept, so it is now private to this user.",
      );
  });
}

function create(stateDir: string, spot: Spot, content: Chunks, { signal, beforeCommit }: WriteOptions): Promise<void> {
  return withDraft(stateDir, spot.folder, async (draft) => {
    const fingerprint = await writeNew(draft.route, 0o666, until(signal, content));
    await beforeCommit?.(fingerprint);
    signal?.throwIfAborted();
    await renameNew(draft, spot).catch((error: unknown) => {
      throw isFault(error, "exists") ? fileFailure("changed", spot.path) : error;
    });
  });
}

/** Changes a file's content, and nothing else about it. */
export async function writeContent(
  writer: Writer,
  permit: PathPermit<"write">,
  spot: Spot,
  content: Chunks,
  options: WriteOptions,
): Promise<void> {
  const { replacing } = options;
  if (replacing === undefined) return create(writer.stateDir, spot, content, options);
  const old = await requireWritable(spot);
  const job = { ...writer, spot, old, replacing, options };
  // Only on Linux can a new file be made like the old one.
  if (old.nlink === 1) return (process.platform === "linux" ? replace : writeInPlace)(job, content);
  const names = await changeableNames(permit, old.nlink, options);
  if (!names) return replace(job, content);
  await writeInPlace(job, content);
  options.onNote?.(changedWithIt(names));
}

export function changedWithIt(names: readonly string[]): string {
  const more = names.length > NAMES_SHOWN ? ` and ${names.length - NAMES_SHOWN} more` : "";
  return `Its other hard links changed with it: ${names.slice(0, NAMES_SHOWN).map(quoted).join(", ")}${more}.`;
}
