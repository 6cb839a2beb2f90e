import { type Layout, type Monitor, Unavailable } from "../../../ports/desktop.js";
import { words } from "../common/display-socket.js";
import type { Wayland } from "./connection.js";

const OUTPUT_MODE = 1;
const CURRENT_MODE = 1;
const XDG_OUTPUT = { get: 1, position: 0, size: 1 };

/** Desktop units are the compositor's logical pixels. A capture has the density of the sharpest monitor. */
export async function waylandLayout(wayland: Wayland): Promise<Layout & { monitors: Monitor[] }> {
  const [manager] = wayland.bind("zxdg_output_manager_v1");
  const longEdges: number[] = [];
  const outputs = wayland.bind("wl_output", (index) => (opcode, body) => {
    if (opcode === OUTPUT_MODE && body.readUInt32LE(0) & CURRENT_MODE)
      longEdges[index] = Math.max(body.readInt32LE(4), body.readInt32LE(8));
  });
  if (manager === undefined || outputs.length === 0)
    throw new Unavailable("The compositor reports no monitor.", "Its owner can switch one on.");
  const monitors = outputs.map((output) => {
    const monitor = { x: 0, y: 0, width: 1, height: 1, primary: false };
    const id = wayland.create((opcode, body) => {
      if (opcode === XDG_OUTPUT.position) Object.assign(monitor, { x: body.readInt32LE(0), y: body.readInt32LE(4) });
      if (opcode === XDG_OUTPUT.size)
        Object.assign(monitor, { width: body.readInt32LE(0), height: body.readInt32LE(4) });
    });
    wayland.send(manager, XDG_OUTPUT.get, words(id, output));
    return monitor;
  });
  await wayland.roundTrip();
  const x = Math.min(...monitors.map((monitor) => monitor.x));
  const y = Math.min(...monitors.map((monitor) => monitor.y));
  const width = Math.max(...monitors.map((monitor) => monitor.x + monitor.width)) - x;
  const height = Math.max(...monitors.map((monitor) => monitor.y + monitor.height)) - y;
  const density = Math.max(
    1,
    ...monitors.map((monitor, index) => (longEdges[index] ?? 0) / Math.max(monitor.width, monitor.height)),
  );
  return {
    monitors,
    bounds: { x, y, width, height },
    pixels: { width: Math.floor(width * density), height: Math.floor(height * density) },
  };
}
