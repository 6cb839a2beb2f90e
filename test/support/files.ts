import { chmodSync, lstatSync, mkdirSync, readdirSync, readFileSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import path from "node:path";
import { createHarness } from "../../adapters/memory/harness.js";
import { put } from "./machine.js";
import { realHost } from "./real-host.js";

const SCOPES = { write: "on" };

/** Adds the owner's side to a harness. Names are relative to the allowed folder, with forward slashes. */
function withOwner(host, folder, paths, disk) {
  const at = (name) => paths.resolve(folder, name);
  const slashed = (entry) => paths.relative(folder, entry).replaceAll(paths.sep, "/");
  return {
    ...host,
    folder,
    at,
    put: (name, content, { readOnly = false } = {}) => disk.put(at(name), content, { readOnly }),
    makeFolder: (name) => disk.makeFolder(at(name)),
    link: (name, target) => disk.link(at(name), at(target)),
    remove: (name) => disk.remove(at(name)),
    bytes: (name) => disk.content(at(name)),
    text: (name) => disk.content(at(name))?.toString(),
    /** Every entry below the allowed folder, with its content. */
    tree: () =>
      Object.fromEntries(
        [...disk.descendants(folder)].map((entry) => [
          slashed(entry),
          disk.content(entry)?.toString("latin1") ?? disk.kind(entry),
        ]),
      ),
    /** The answer's text, failing the test on an error. */
    async ok(tool, args) {
      const result = await host.call(tool, args);
      if (result.isError) throw new Error(`${tool} failed: ${result.text}`);
      return result.text;
    },
    async error(tool, args) {
      const result = await host.call(tool, args);
      if (!result.isError) throw new Error(`${tool} succeeded: ${result.text}`);
      return result.text;
    },
  };
}

export function memoryFiles(platform = "linux") {
  const host = createHarness({ platform });
  const { disk } = host.memory;
  const folder = disk.paths.join(host.machine.home, "work");
  disk.makeFolder(folder);
  host.grant({ ...SCOPES, roots: folder });
  const owner = Object.fromEntries(
    ["put", "makeFolder", "link", "remove", "descendants"].map((name) => [name, disk[name].bind(disk)]),
  );
  const content = (entry) => (disk.get(entry)?.kind === "file" ? Buffer.from(disk.get(entry).bytes) : undefined);
  return withOwner(host, folder, disk.paths, {
    ...owner,
    content,
    kind: (entry) => disk.get(entry).target ?? "(folder)",
  });
}

const realDisk = {
  put(file, content, { readOnly }) {
    put(file, content);
    if (readOnly) chmodSync(file, 0o444);
  },
  makeFolder: (folder) => mkdirSync(folder, { recursive: true }),
  link: (link, target) => symlinkSync(target, link),
  remove: (entry) => rmSync(entry, { recursive: true }),
  content: (file) => (lstatSync(file, { throwIfNoEntry: false })?.isFile() ? readFileSync(file) : undefined),
  kind: (entry) => (lstatSync(entry).isSymbolicLink() ? readlinkSync(entry) : "(folder)"),
  descendants: (folder) =>
    readdirSync(folder, { withFileTypes: true }).flatMap((entry) => [
      path.join(folder, entry.name),
      ...(entry.isDirectory() ? realDisk.descendants(path.join(folder, entry.name)) : []),
    ]),
};

export function realFiles(options = {}) {
  const host = realHost({ ...options, scopes: { ...SCOPES, ...options.scopes } });
  return withOwner(host, host.folder, path, realDisk);
}

/** For `describe.each`: a host that may write in one folder, on each adapter. */
export const FILE_HOSTS = [
  ["real", () => realFiles()],
  ["memory, POSIX", () => memoryFiles("linux")],
  ["memory, Windows", () => memoryFiles("win32")],
];

export const changeId = (answer) => /Change (\w+)\./.exec(answer)[1];
