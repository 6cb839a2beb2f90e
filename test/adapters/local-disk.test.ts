import { expect, test } from "vitest";
import { slowMounts } from "../../adapters/files/paths/local-disk.js";
import { MountQueue } from "../../adapters/files/paths/mount-queue.js";

test("network, FUSE and unknown file systems are never touched from the event loop", () => {
  const table = [
    "/dev/vda / ext4 rw 0 0",
    "nas:/a /mnt/my\\040nas nfs4 rw 0 0",
    "sshfs /home/ann/far fuse.sshfs rw 0 0",
    "tmpfs /tmp tmpfs rw 0 0",
    "x /new novelfs rw 0 0",
    "",
  ];
  expect(slowMounts(table.join("\n"))).toEqual(["/mnt/my nas/", "/home/ann/far/", "/new/"]);
  expect(slowMounts("nas:/root / nfs rw 0 0")).toEqual(["/"]);
});

test("a dead mount holds one lookup, then refuses at once, and other mounts go on", async () => {
  let now = 0;
  let started = 0;
  const queue = new MountQueue(() => now);
  const hang = () => new Promise(() => started++);
  for (let index = 0; index < 5; index++) void queue.inTurn("/mnt/dead/", hang);
  expect(await queue.inTurn("/mnt/nas/", async () => "found")).toBe("found");
  now = 11_000;
  await expect(queue.inTurn("/mnt/dead/", hang)).rejects.toThrow("not answering");
  expect(started).toBe(1);
});
