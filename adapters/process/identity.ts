import { readFileSync } from "node:fs";

/**
 * What tells a process from every other that had or will have its pid, whatever the clock says: the boot, and the
 * tick at which it started. Only Linux tells it this cheaply.
 */
export function birthOf(pid: number): string | undefined {
  try {
    const status = readFileSync(`/proc/${pid}/stat`, "utf8");
    const fields = status.slice(status.lastIndexOf(")") + 2).split(" ");
    const boot = readFileSync("/proc/sys/kernel/random/boot_id", "utf8").slice(0, 8);
    return fields[0] === "Z" ? "zombie" : `${boot}_${fields[19]}`;
  } catch {
    return undefined;
  }
}
