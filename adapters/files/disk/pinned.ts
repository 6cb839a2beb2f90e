import { closeSync, constants, existsSync, fstatSync, lstatSync, open, readlinkSync } from "node:fs";
import { lstat, mkdir, open as openHandle, realpath } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { codeOf } from "../../../ports/failure.js";
import { fileFailure, ignore } from "./failures.js";

/** Linux's flag for a descriptor that only names a place, and so needs no right to read it. */
const O_PATH = 0o10000000;
const CAN_PIN = process.platform === "linux" && existsSync("/proc/self/fd");

const fold = (path: string): string => path.normalize("NFC").toLowerCase();
export const sameButForCase = (a: string, b: string): boolean => fold(a) === fold(b);

export function openDescriptor(path: string, flags: number): Promise<number> {
  return new Promise((resolve, reject) =>
    open(path, flags, (error, descriptor) => (error ? reject(error) : resolve(descriptor))),
  );
}

async function confirmNoLinks(path: string): Promise<void> {
  const real = await realpath(path);
  if (process.platform === "linux" ? real !== path : !sameButForCase(real, path)) throw fileFailure("ELOOP", path);
}

async function confirmByLooking(descriptor: number, path: string): Promise<void> {
  await confirmNoLinks(path);
  if (lstatSync(path).ino !== fstatSync(descriptor).ino) throw fileFailure("changed", path);
}

/**
 * Throws unless the descriptor is what lies at this real path:
 * a folder on the way may have become a link since the gate looked.
 */
export function confirmPlace(descriptor: number, path: string): Promise<void> | undefined {
  if (CAN_PIN) {
    const actual = readlinkSync(`/proc/self/fd/${descriptor}`);
    if (actual === path || actual === `${path} (deleted)`) return undefined;
    if (!sameButForCase(actual, path)) throw fileFailure("ELOOP", path);
  }
  return confirmByLooking(descriptor, path);
}

/**
 * A folder that stays the same folder while it is held. Only Linux can promise that;
 * elsewhere it is checked when taken.
 */
export class PinnedFolder {
  readonly path: string;
  readonly #descriptor: number | undefined;

  private constructor(path: string, descriptor?: number) {
    this.path = path;
    this.#descriptor = descriptor;
  }

  /** `route` is another way to the same real path. */
  static async take(path: string, route: string = path): Promise<PinnedFolder> {
    if (!CAN_PIN) {
      await confirmNoLinks(path);
      if (!(await lstat(path)).isDirectory()) throw Object.assign(new Error("not a folder"), { code: "ENOTDIR" });
      return new PinnedFolder(path);
    }
    const descriptor = await openDescriptor(route, O_PATH | constants.O_DIRECTORY);
    try {
      await confirmPlace(descriptor, path);
    } catch (error) {
      closeSync(descriptor);
      throw error;
    }
    return new PinnedFolder(path, descriptor);
  }

  /** Makes the folder and its parents where they are missing, each inside its pinned parent. */
  static async make(path: string): Promise<PinnedFolder> {
    try {
      return await PinnedFolder.take(path);
    } catch (error) {
      if (codeOf(error) !== "ENOENT" || dirname(path) === path) throw error;
    }
    return holding(PinnedFolder.make(dirname(path)), async (parent) => {
      await mkdir(parent.at(basename(path))).catch((error: unknown) => {
        if (codeOf(error) !== "EEXIST") throw error;
      });
      return parent.child(basename(path));
    });
  }

  get descriptor(): number | undefined {
    return this.#descriptor;
  }

  /** The path to give the system for an entry of this folder. */
  at(name: string): string {
    return this.#descriptor === undefined ? join(this.path, name) : `/proc/self/fd/${this.#descriptor}/${name}`;
  }

  child(name: string): Promise<PinnedFolder> {
    return PinnedFolder.take(join(this.path, name), this.at(name));
  }

  /** Makes new names survive a power cut, where the system lets a folder be flushed. */
  async flush(): Promise<void> {
    const handle = await openHandle(this.at("."), "r").catch(ignore);
    await handle?.sync().catch(ignore);
    await handle?.close().catch(ignore);
  }

  release(): void {
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
  }
}

export async function holding<T>(taking: Promise<PinnedFolder>, use: (folder: PinnedFolder) => Promise<T>): Promise<T> {
  const folder = await taking;
  try {
    return await use(folder);
  } finally {
    folder.release();
  }
}

/** One name in a pinned folder. */
export class Spot {
  readonly folder: PinnedFolder;
  readonly name: string;

  constructor(folder: PinnedFolder, name: string) {
    this.folder = folder;
    this.name = name;
  }

  /** For the system. */
  get route(): string {
    return this.folder.at(this.name);
  }

  /** For people. */
  get path(): string {
    return join(this.folder.path, this.name);
  }
}

export function atSpot<T>(path: string, parents: "take" | "make", use: (spot: Spot) => Promise<T>): Promise<T> {
  return holding(PinnedFolder[parents](dirname(path)), (folder) => use(new Spot(folder, basename(path))));
}
