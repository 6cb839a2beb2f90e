import * as fs from "node:fs";
import { basename, dirname } from "node:path";
import type { Entry } from "../../ports/copying.js";
import { Failure } from "../../ports/failure.js";
import { fileFailure, quoted } from "../files/disk/failures.js";
import { PinnedFolder, Spot } from "../files/disk/pinned.js";
import { stampOf } from "../files/disk/reading.js";
import { atOnce, renameNew, requireStamp } from "../files/disk/renaming.js";
import { requireWritable } from "../files/disk/writing.js";
import { type LentDraft, lendDraft, type Staged } from "./staging.js";

/** An entry that is ready to take its place. A file has `bytes`, or is `staged`. */
export interface Arrival {
  readonly entry: Entry;
  readonly path: string;
  readonly bytes?: Uint8Array;
  readonly staged?: Staged;
}

function dress(descriptor: number, mode: number, old: fs.Stats | undefined): void {
  let allowed = mode;
  try {
    if (old?.isFile() && process.platform !== "win32") fs.fchownSync(descriptor, old.uid, old.gid);
  } catch {
    // These rights were meant for another group.
    if (old?.gid !== fs.fstatSync(descriptor).gid) allowed &= 0o707;
  }
  fs.fchmodSync(descriptor, allowed);
}

/** Puts entries in their places. Neighbours share their folder's descriptor and one draft name. */
export class Placer {
  readonly #stateDir: string;
  #folder: PinnedFolder | undefined;
  #draft: LentDraft | undefined;

  constructor(stateDir: string) {
    this.#stateDir = stateDir;
  }

  /** What the entry would replace, or `same` if there is nothing to do. Throws if it can't take the place. */
  async inspect({ entry, path }: Arrival): Promise<fs.Stats | undefined | "same"> {
    const spot = await this.#spot(path);
    const old = fs.lstatSync(spot.route, { throwIfNoEntry: false });
    if (!old) return undefined;
    const kind = old.isFile() ? "file" : old.isDirectory() ? "folder" : old.isSymbolicLink() ? "link" : "special file";
    if (kind !== entry.kind) throw new Failure(`${quoted(path)} is a ${kind}, which a ${entry.kind} never replaces.`);
    if (entry.kind === "file") return requireWritable(spot);
    return entry.kind === "folder" || fs.readlinkSync(spot.route) === entry.target ? "same" : old;
  }

  /** A folder stays open to its owner, to be filled. */
  async place({ entry, path, bytes, staged }: Arrival, old: fs.Stats | undefined): Promise<void> {
    const spot = await this.#spot(path);
    if (entry.kind === "folder") {
      fs.mkdirSync(spot.route, 0o700);
      return setFolderMode(path, entry.mode | 0o700);
    }
    const { spot: draft } = staged?.draft ?? (this.#draft ??= await lendDraft(this.#stateDir, spot.folder.path));
    try {
      if (entry.kind === "link") fs.symlinkSync(entry.target, draft.route);
      else if (staged) {
        dress(staged.handle.fd, entry.mode, old);
        if (old) await staged.handle.sync();
        await staged.handle.close();
      } else {
        const descriptor = fs.openSync(draft.route, "wx", 0o600);
        try {
          fs.writeFileSync(descriptor, bytes as Uint8Array);
          dress(descriptor, entry.mode, old);
        } finally {
          fs.closeSync(descriptor);
        }
      }
      if (!old) return await renameNew(draft, spot);
      await atOnce(() => {
        requireStamp(spot, stampOf(old));
        fs.renameSync(draft.route, spot.route);
      });
    } catch (error) {
      fs.rmSync(draft.route, { force: true });
      throw error;
    }
  }

  async leave(): Promise<void> {
    const [folder, draft] = [this.#folder, this.#draft];
    this.#folder = this.#draft = undefined;
    folder?.release();
    await draft?.giveBack();
  }

  async #spot(path: string): Promise<Spot> {
    if (dirname(path) === path) throw fileFailure("EACCES", path);
    if (this.#folder?.path !== dirname(path)) {
      await this.leave();
      this.#folder = await PinnedFolder.take(dirname(path));
    }
    return new Spot(this.#folder, basename(path));
  }
}

export async function setFolderMode(path: string, mode: number): Promise<void> {
  const folder = await PinnedFolder.take(path);
  try {
    // A shared folder's set-group-id bit is inherited, and stays.
    fs.chmodSync(folder.at("."), mode | (fs.statSync(folder.at(".")).mode & 0o2000));
  } finally {
    folder.release();
  }
}
