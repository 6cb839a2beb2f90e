import { readFileSync } from "node:fs";

const LOCAL_TYPES = new Set([
  "ext2",
  "ext3",
  "ext4",
  "xfs",
  "btrfs",
  "zfs",
  "f2fs",
  "bcachefs",
  "tmpfs",
  "overlay",
  "rootfs",
]);
const REUSE_MS = 2000;

/** The mount points in a `/proc/self/mounts` text that may wait on a network or on another process. */
export function slowMounts(table: string): string[] {
  return table.split("\n").flatMap((line) => {
    const [, point, type = ""] = line.split(" ");
    if (point === undefined || LOCAL_TYPES.has(type)) return [];
    return [
      point
        .replace(/\\([0-7]{3})/g, (_escape, octal: string) => String.fromCharCode(Number.parseInt(octal, 8)))
        .replace(/\/?$/, "/"),
    ];
  });
}

let known: { at: number; slow: readonly string[] } | undefined;

function currentSlowMounts(): readonly string[] {
  if (!known || performance.now() - known.at > REUSE_MS) {
    let slow = ["/"];
    try {
      slow = slowMounts(readFileSync("/proc/self/mounts", "utf8"));
    } catch {
      // Without a mount table, nothing is known to be local.
    }
    known = { at: performance.now(), slow };
  }
  return known.slow;
}

/**
 * The network, FUSE or other mount on this spelling that could hang.
 * Outside Linux, only shares and volumes are known by name.
 */
export function slowMountOf(path: string): string | undefined {
  if (process.platform !== "linux") return /^\\\\[^\\]+|^\/Volumes\/[^/]+/.exec(path)?.[0];
  const folder = `${path}/`;
  return currentSlowMounts().findLast((point) => folder.startsWith(point));
}

/** On a local disk, a small system call is quicker made in place than handed to a thread. Only Linux can tell. */
export function isOnLocalDisk(path: string): boolean {
  return process.platform === "linux" && slowMountOf(path) === undefined;
}
