import { createHash } from "node:crypto";
import { lstatSync, type Stats } from "node:fs";
import { lstat, readdir, readlink, realpath } from "node:fs/promises";
import { dirname, join } from "node:path";
import { CARRIES, type Entry, type Load, type Page, type Problem, type Source, type Sum } from "../../ports/copying.js";
import { Failure } from "../../ports/failure.js";
import { hashOf } from "../checkpoints/pack.js";
import { until } from "../files/disk/drafts.js";
import { explained, fileFailure, ifMissing, ignore } from "../files/disk/failures.js";
import { atSpot, PinnedFolder } from "../files/disk/pinned.js";
import { contentOf, openFile, stampOf } from "../files/disk/reading.js";
import { isOnLocalDisk } from "../files/paths/local-disk.js";
import { IS_WINDOWS, LEADS_OUT, pacer, pathOf, problemOf, staysInside } from "./names.js";

/** A folder is read anew for each page, so pages are large. */
const PAGE_ENTRIES = 10 * CARRIES.entries;
const PAGE_CHARS = 2 * 1024 ** 2;
const WITHHELD = Symbol("withheld");

type Found = Entry | Problem | typeof WITHHELD;

/** Set-id bits never travel. Windows has no modes, and reports every file as open to all. */
const modeOf = (stats: Stats): number =>
  IS_WINDOWS ? (stats.isDirectory() ? 0o755 : stats.mode & 0o644) : stats.mode & 0o777;

const statsOf = (path: string, route = path): Stats | Promise<Stats> =>
  isOnLocalDisk(path) ? lstatSync(route) : lstat(route);

/** A file or folder on this disk, at a real path. It gives out only what `reveals` allows. */
export function diskSource(top: string, reveals: (path: string) => boolean, signal: AbortSignal): Source {
  const pace = pacer(signal);

  function revealed(name: string): string {
    const path = pathOf(top, name);
    if (!reveals(path)) throw new Failure("The grant does not cover it.");
    return path;
  }

  async function describe(name: string, path: string, route: string): Promise<Found> {
    const stats = await statsOf(path, route);
    if (stats.isFile()) return { kind: "file", name, mode: modeOf(stats), size: stats.size, stamp: stampOf(stats) };
    if (stats.isDirectory()) return { kind: "folder", name, mode: modeOf(stats) };
    if (!stats.isSymbolicLink()) throw fileFailure("special", path);
    const spelled = await readlink(route);
    const target = IS_WINDOWS ? spelled.replaceAll("\\", "/") : spelled;
    if (!staysInside(name, target)) return { name, why: LEADS_OUT };
    // A link's target is a name too.
    const ends = [join(dirname(path), target), (await realpath(path).catch(ignore)) ?? path];
    return ends.every(reveals) ? { kind: "link", name, target } : WITHHELD;
  }

  /** `after` is the way from here to the last entry of the previous page. */
  async function* walk(name: string, route: string, after: readonly string[] | undefined): AsyncGenerator<Found> {
    const path = join(top, name);
    let folder: PinnedFolder | undefined;
    try {
      const found = reveals(path) ? await describe(name, path, route) : WITHHELD;
      if (!after) yield found;
      if (found === WITHHELD || !("kind" in found) || found.kind !== "folder") return;
      folder = await PinnedFolder.take(path, route);
      const [last = "", ...rest] = after ?? [];
      for (const inner of (await readdir(folder.at("."))).filter((each) => each >= last).sort())
        yield* walk(name === "" ? inner : `${name}/${inner}`, folder.at(inner), inner === last ? rest : undefined);
    } catch (error) {
      yield name.includes("\ufffd") ? { name, why: "Its name is not UTF-8." } : problemOf(name, path, error);
    } finally {
      folder?.release();
    }
  }

  async function list(after: string | undefined): Promise<Page> {
    const page = { entries: [] as Entry[], problems: [] as Problem[], withheld: 0 };
    let chars = 0;
    for await (const found of walk("", top, after?.split("/"))) {
      await pace();
      if (found === WITHHELD) {
        page.withheld++;
        continue;
      }
      if ("kind" in found) page.entries.push(found);
      else page.problems.push(found);
      chars += JSON.stringify(found).length;
      if (page.entries.length >= PAGE_ENTRIES || chars > PAGE_CHARS) return { ...page, after: found.name };
    }
    return page;
  }

  async function sumOf(name: string, size: number): Promise<Sum | null> {
    const path = revealed(name);
    const stats = await statsOf(path);
    if (!stats.isFile() || stats.size !== size) return null;
    const hash = createHash("sha256");
    for await (const chunk of until(signal, contentOf(path))) hash.update(chunk);
    return { hash: `sha256:${hash.digest("hex")}`, mode: IS_WINDOWS ? undefined : modeOf(stats) };
  }

  return {
    list,
    async look() {
      const stats = await explained(top, atSpot(top, "take", ({ route }) => lstat(route)).catch(ifMissing));
      return !stats ? "missing" : stats.isFile() ? "file" : stats.isDirectory() ? "folder" : "other";
    },
    async sums(files) {
      const sums: (Sum | null)[] = [];
      for (const { name, size } of files) {
        await pace();
        sums.push(size === undefined ? null : await sumOf(name, size).catch(() => null));
      }
      return sums;
    },
    async read(wanted) {
      const parts: Load["parts"][number][] = [];
      const [contents, problems] = [[] as Uint8Array[], [] as Problem[]];
      for (const { name, offset, length, stamp } of wanted) {
        await pace();
        try {
          const path = revealed(name);
          const file = await openFile(path);
          const bytes = await file.read(offset, length).finally(() => file.close());
          if (file.stamp !== stamp || bytes.length !== length || stampOf(await statsOf(path)) !== stamp)
            throw new Failure("It changed while it was being copied.");
          parts.push({ name, offset, length, hash: hashOf(bytes) });
          contents.push(bytes);
        } catch (error) {
          problems.push(problemOf(name, join(top, name), error));
        }
      }
      const whole = contents.length === 1 ? (contents[0] as Buffer) : Buffer.concat(contents);
      return { parts, data: whole.toString("base64"), problems };
    },
  };
}
