import { createHash } from "node:crypto";
import { type Chunks, FileFailure, type FsPort, type Place } from "../../ports/fs.js";
import type { EntryToSave } from "../../ports/history.js";
import { fileFailure, quoted } from "../files/disk/failures.js";
import type { DiskNode, MemoryDisk } from "./disk.js";

export async function gather(content: Chunks): Promise<Uint8Array> {
  const chunks: Uint8Array[] = [];
  for await (const chunk of content) chunks.push(chunk);
  return Buffer.concat(chunks);
}

export const fingerprintOfBytes = (bytes: Uint8Array): string =>
  `sha256:${createHash("sha256").update(bytes).digest("hex")}`;

function stateOf(node: DiskNode): EntryToSave["after"] {
  if (node.kind !== "file") return node.kind === "directory" ? { kind: "folder", mode: 0o755 } : node;
  return { kind: "file", mode: node.readOnly ? 0o444 : 0o644, size: node.bytes.length, content: [node.bytes] };
}

export function createMemoryFs(disk: MemoryDisk, stateDir: string): FsPort {
  const { paths } = disk;
  const inTrash = (id: string, path: string): string => paths.join(stateDir, "trash", id, paths.basename(path));

  const missingFolders = (path: string): number => {
    const parent = paths.dirname(path);
    const node = disk.get(parent);
    if (node && node.kind !== "directory") throw fileFailure(node.kind === "link" ? "ELOOP" : "ENOTDIR", path);
    return node || parent === path ? 0 : 1 + missingFolders(parent);
  };

  const existing = (path: string): DiskNode => {
    missingFolders(path);
    const node = disk.get(path);
    if (!node) throw fileFailure("ENOENT", path);
    return node;
  };

  const requireStamp = (path: string, stamp: string | undefined): void => {
    const node = disk.get(path);
    if ((node?.kind === "file" ? String(node.version) : node?.kind) !== stamp) throw fileFailure("changed", path);
  };

  const writable = (path: string): { bytes: Uint8Array } => {
    const node = disk.get(path);
    if (node?.kind !== "file") throw fileFailure("changed", path);
    if (node.readOnly) throw fileFailure("readOnly", path);
    return node;
  };

  const move = (from: string, to: string): void => {
    const node = existing(from);
    if (disk.get(to) && (from === to || disk.fold(from) !== disk.fold(to))) throw fileFailure("EEXIST", to);
    missingFolders(to);
    disk.remove(from);
    disk.set(to, node);
  };

  const located = ({ path, trashed }: Place): string =>
    trashed ? inTrash(trashed.id, trashed.top) + path.slice(trashed.top.length) : path;

  return {
    tree: {
      async look(permit, place) {
        if (!permit.reveals(place.path)) return { kind: "other" };
        const node = disk.get(located(place));
        if (node?.kind === "file")
          return { kind: "file", mode: node.readOnly ? 0o444 : 0o644, size: node.bytes.length };
        return node?.kind === "directory" ? { kind: "folder", mode: 0o755 } : node;
      },
      names: async (_permit, place) => disk.children(located(place)).map(({ name }) => name),
      *read(permit, place, start, end) {
        const node = existing(located(place));
        if (node.kind !== "file" || !permit.reveals(place.path)) throw fileFailure("EACCES", place.path);
        yield node.bytes.subarray(start, end);
      },
      async digest(content) {
        const bytes = await gather(content);
        return { hash: fingerprintOfBytes(bytes), size: bytes.length };
      },
      async set(permit, path, { to }, content) {
        if (!permit.reveals(path)) throw fileFailure("EACCES", path);
        if (!to && disk.children(path).length > 0) return false;
        if (!to) disk.remove(path);
        else if (to.kind === "folder") disk.makeFolder(path);
        else if (to.kind === "link") disk.link(path, to.target);
        else disk.put(path, await gather(content), { readOnly: (to.mode & 0o222) === 0 });
        return true;
      },
    },
    async open({ path }) {
      const node = existing(path);
      if (node.kind !== "file") throw fileFailure(node.kind === "link" ? "ELOOP" : "EISDIR", path);
      return {
        size: node.bytes.length,
        stamp: String(node.version),
        read: async (position, length) => node.bytes.subarray(position, position + length),
        close() {},
      };
    },
    async *list(permit, folder) {
      if (!permit.reveals(folder)) throw fileFailure("EACCES", folder);
      const { kind } = existing(folder);
      if (kind !== "directory") throw fileFailure(kind === "link" ? "ELOOP" : "notFolder", folder);
      for (const { name, node } of disk.children(folder)) {
        if (!permit.reveals(paths.join(folder, name))) continue;
        const details = node.kind === "file" ? { size: node.bytes.length, modifiedMs: node.modifiedMs } : undefined;
        yield { name, kind: node.kind === "link" ? "other" : node.kind, details: async () => details };
      }
    },
    async fingerprint({ path }, hashUpTo) {
      missingFolders(path);
      const node = disk.get(path);
      if (node?.kind !== "file") return node && (node.kind === "directory" ? "folder" : "other");
      return node.bytes.length > hashUpTo ? `size:${node.bytes.length}` : fingerprintOfBytes(node.bytes);
    },
    missingFolders: async ({ path }) => missingFolders(path),
    async removeEmptyFolders({ path }, count) {
      for (let left = count, folder = paths.dirname(path); left > 0; left--, folder = paths.dirname(folder)) {
        if (disk.get(folder)?.kind === "directory" && disk.children(folder).length === 0) disk.remove(folder);
      }
    },
    async write({ path }, content, options) {
      const old = disk.get(path);
      if (old?.kind === "file" && old.readOnly) throw fileFailure("readOnly", path);
      const bytes = await gather(content);
      await options.beforeCommit?.(fingerprintOfBytes(bytes));
      options.signal?.throwIfAborted();
      requireStamp(path, options.replacing);
      disk.put(path, bytes);
    },
    async append({ path }, bytes, options) {
      const { bytes: kept } = writable(path);
      await options.beforeCommit(fingerprintOfBytes(bytes), kept.length);
      options.signal?.throwIfAborted();
      const { bytes: present } = writable(path);
      disk.put(path, Buffer.concat([present, bytes]));
      return present.length;
    },
    async truncate({ path }, size, { replacing }) {
      requireStamp(path, replacing);
      disk.put(path, writable(path).bytes.subarray(0, size));
      return true;
    },
    async discard({ path }, stamp) {
      requireStamp(path, stamp);
      disk.remove(path);
    },
    async move(from, to, { name } = {}) {
      const respelled = name !== undefined && disk.fold(name) === disk.fold(paths.basename(to.path));
      move(from.path, respelled ? paths.join(paths.dirname(to.path), name) : to.path);
    },
    moveBack: async (from, to) => move(to.path, from.path),
    async copy(from, to, { namesIn, beforeCommit }) {
      const walk = (path: string): string[] => [path, ...namesIn(path).flatMap((name) => walk(paths.join(path, name)))];
      const copies = walk(from.path).map((path) => ({
        path: to.path + path.slice(from.path.length),
        node: existing(path),
      }));
      disk.makeFolder(paths.dirname(to.path));
      await beforeCommit(copies.map(({ path, node }) => ({ path, after: stateOf(node) })));
      if (disk.get(to.path)) throw fileFailure("EEXIST", to.path);
      for (const { path, node } of copies) {
        if (node.kind === "directory") disk.makeFolder(path);
        else if (node.kind === "link") disk.link(path, node.target);
        else disk.put(path, node.bytes, { readOnly: node.readOnly });
      }
    },
    async makeFolder({ path }, confirm) {
      let top = path;
      for (let above = missingFolders(path); above > 0; above--) top = paths.dirname(top);
      disk.makeFolder(path);
      await confirm().catch((error: unknown) => {
        disk.remove(top);
        throw error;
      });
    },
    trash: async ({ path }, id) => move(path, inTrash(id, path)),
    async restore({ path }, id) {
      if (!disk.get(inTrash(id, path))) throw new FileFailure("missing", `${quoted(path)} is no longer in the trash.`);
      move(inTrash(id, path), path);
      disk.remove(paths.dirname(inTrash(id, path)));
    },
  };
}
