import { readdirSync, readFileSync, readlinkSync } from "node:fs";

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

/** Changes with the number of sockets, and costs far less than listing them. */
export const socketCount = (relay: number): string =>
  ["sockstat", "sockstat6"].map((name) => /^TCP6?: inuse (\d+)/m.exec(table(relay, name))?.[1]).join();

export function listeningPorts(relay: number): number[] {
  const rows = (table(relay, "tcp") + table(relay, "tcp6")).matchAll(/^ *\d+: \w+:(\w+) \w+:0000 0A /gm);
  return [...new Set([...rows].map(([, port = ""]) => Number.parseInt(port, 16)))];
}

/** The kernel's counts, which are the only trace of a connection that never came to the proxy. */
export function attempts(relay: number): { direct: number; refused: number; accepted: number } {
  const rows = table(relay, "snmp").split("\n");
  const count = (group: string, name: string): number => {
    const [names = [], values = []] = rows.filter((row) => row.startsWith(`${group}:`)).map((row) => row.split(" "));
    return Number(values[names.indexOf(name)] ?? 0);
  };
  return {
    direct: count("Ip", "OutNoRoutes") + count("Udp", "NoPorts"),
    refused: count("Tcp", "AttemptFails"),
    accepted: count("Tcp", "PassiveOpens"),
  };
}
