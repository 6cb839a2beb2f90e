import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { readFile } from "node:fs/promises";

/** The relay's socket, in its folder. */
export const CONTROL_SOCKET = "control";

/** A process may end at any moment, and IPv6 may be off. */
function orEmpty(read: () => string): string {
  try {
    return read();
  } catch {
    return "";
  }
}

const networkOf = (pid: number | string): string => orEmpty(() => readlinkSync(`/proc/${pid}/ns/net`));
const table = (pid: number, name: string): string => orEmpty(() => readFileSync(`/proc/${pid}/net/${name}`, "latin1"));

export const hasOwnNetwork = (pid: number): boolean => !["", networkOf(process.pid)].includes(networkOf(pid));

/** Whether anything but the relay runs in its network. */
export function isInhabited(relay: number): boolean {
  const network = networkOf(relay);
  return readdirSync("/proc").some((pid) => /^\d+$/.test(pid) && Number(pid) !== relay && networkOf(pid) === network);
}

function counters(relay: number): (group: string, name: string) => number {
  const rows = table(relay, "snmp").split("\n");
  return (group, name) => {
    const [names = [], values = []] = rows.filter((row) => row.startsWith(`${group}:`)).map((row) => row.split(" "));
    return Number(values[names.indexOf(name)] ?? 0);
  };
}

/** Listeners, and connections that are opening or closing. It takes 0.3 ms, and listing them takes 10. */
export function unconnectedSockets(relay: number): number {
  const inUse = (name: string): number => Number(/^TCP6?: inuse (\d+)/m.exec(table(relay, name))?.[1] ?? 0);
  return inUse("sockstat") + inUse("sockstat6") - counters(relay)("Tcp", "CurrEstab");
}

/** The port of each listening socket. */
export async function listeningPorts(relay: number): Promise<number[]> {
  const reading = ["tcp", "tcp6"].map((name) => readFile(`/proc/${relay}/net/${name}`, "latin1").catch(() => ""));
  const rows = (await Promise.all(reading)).join("").matchAll(/^ *\d+: \w+:(\w+) \w+:0000 0A /gm);
  return [...rows].map(([, port = ""]) => Number.parseInt(port, 16));
}

/** The kernel's counts, which are the only trace of a connection that never came to the proxy. */
export function attempts(relay: number): { direct: number; refused: number; accepted: number } {
  const count = counters(relay);
  return {
    direct: count("Ip", "OutNoRoutes") + count("Udp", "NoPorts"),
    refused: count("Tcp", "AttemptFails"),
    accepted: count("Tcp", "PassiveOpens"),
  };
}
