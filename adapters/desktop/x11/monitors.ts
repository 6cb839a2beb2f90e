import type { Monitor } from "../../../ports/desktop.js";
import { words } from "../common/display-socket.js";
import type { X11 } from "./connection.js";

const GET_MONITORS = 42;
const ACTIVE_ONLY = 1;

/** None from a server without RandR 1.5. */
export async function x11Monitors(x11: X11): Promise<Monitor[]> {
  const reply = await x11
    .extension("RANDR")
    .then((randr) => x11.ask(randr, GET_MONITORS, words(x11.root, ACTIVE_ONLY)))
    .catch(() => words());
  const monitors: Monitor[] = [];
  // Each is followed by the ids of its outputs.
  for (let at = 32; at < reply.length; at += 24 + 4 * reply.readUInt16LE(at + 6))
    monitors.push({
      primary: reply[at + 4] === 1,
      x: reply.readInt16LE(at + 8),
      y: reply.readInt16LE(at + 10),
      width: reply.readUInt16LE(at + 12),
      height: reply.readUInt16LE(at + 14),
    });
  return monitors;
}
