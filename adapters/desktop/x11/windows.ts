import type { DesktopWindow, Layout } from "../../../ports/desktop.js";
import type { Point, Rect } from "../../../ports/geometry.js";
import { words } from "../common/display-socket.js";
import { counted, halves, request, RequestFailure, type X11 } from "./connection.js";

const OP = {
  attributes: 3,
  configure: 12,
  geometry: 14,
  tree: 15,
  atom: 16,
  property: 20,
  sendEvent: 25,
  translate: 40,
  setFocus: 42,
};
const MAX_PROPERTY_WORDS = 16_384;
const LATIN1_STRING = 31;
const VIEWABLE = 2;
const CLIENT_MESSAGE = 33;
const TO_WINDOW_MANAGER = 0x180000;
/** Window managers guard against apps that steal the focus, but obey a pager. */
const FROM_PAGER = 2;
const STACK_MODE = 0x40;
const REVERT_TO_POINTER_ROOT = 1;

const numbers = (bytes: Buffer): number[] =>
  Array.from({ length: bytes.length >> 2 }, (_, index) => bytes.readUInt32LE(index * 4));

const atom = async (x11: X11, name: string): Promise<number> =>
  (await x11.ask(OP.atom, 0, counted(name))).readUInt32LE(8);

/** Type 0 means that the window has no such property. */
async function property(x11: X11, window: number, name: string): Promise<{ type: number; value: Buffer }> {
  const reply = await x11.ask(OP.property, 0, words(window, await atom(x11, name), 0, 0, MAX_PROPERTY_WORDS));
  return {
    type: reply.readUInt32LE(8),
    value: reply.subarray(32, 32 + (reply.readUInt32LE(16) * reply.readUInt8(1)) / 8),
  };
}

async function textOf(x11: X11, window: number, name: string): Promise<string> {
  const { type, value } = await property(x11, window, name);
  return value.toString(type === LATIN1_STRING ? "latin1" : "utf8");
}

const pidOf = async (x11: X11, window: number): Promise<number | undefined> =>
  numbers((await property(x11, window, "_NET_WM_PID")).value)[0];

async function boundsOf(x11: X11, window: number): Promise<Rect> {
  const size = await x11.ask(OP.geometry, 0, words(window));
  const corner = await x11.ask(OP.translate, 0, words(window, x11.root, 0));
  return {
    x: corner.readInt16LE(12),
    y: corner.readInt16LE(14),
    width: size.readUInt16LE(16),
    height: size.readUInt16LE(18),
  };
}

/** Undefined when no window manager keeps such a list. */
async function managedWindows(x11: X11): Promise<number[] | undefined> {
  const { type, value } = await property(x11, x11.root, "_NET_CLIENT_LIST");
  return type === 0 ? undefined : numbers(value);
}

export async function x11Layout(x11: X11): Promise<Layout> {
  const bounds = await boundsOf(x11, x11.root);
  return { bounds, pixels: { width: bounds.width, height: bounds.height } };
}

export async function x11Windows(x11: X11): Promise<DesktopWindow[]> {
  const managed = await managedWindows(x11);
  const active = managed
    ? numbers((await property(x11, x11.root, "_NET_ACTIVE_WINDOW")).value)[0]
    : await x11.focusedWindow();
  const found: DesktopWindow[] = [];
  for (const window of managed ?? numbers((await x11.ask(OP.tree, 0, words(x11.root))).subarray(32))) {
    try {
      const shown = (await x11.ask(OP.attributes, 0, words(window)))[26] === VIEWABLE;
      // The oldest of these may be in an encoding that only the window manager reads.
      const title =
        (await textOf(x11, window, "_NET_WM_NAME")) ||
        (await textOf(x11, window, "_NET_WM_VISIBLE_NAME")) ||
        (await textOf(x11, window, "WM_NAME"));
      const [, app = ""] = (await textOf(x11, window, "WM_CLASS")).split("\0");
      if (managed || (shown && title !== ""))
        found.push({
          id: String(window),
          app,
          title,
          pid: await pidOf(x11, window),
          bounds: await boundsOf(x11, window),
          focused: window === active,
          shown,
        });
    } catch (error) {
      if (!(error instanceof RequestFailure)) throw error;
    }
  }
  return found;
}

export async function x11ProcessAt(x11: X11, { x, y }: Point): Promise<number | undefined> {
  const place = halves(Math.floor(x) & 0xffff, Math.floor(y) & 0xffff);
  for (let window = x11.root; ;) {
    window = (await x11.ask(OP.translate, 0, words(x11.root, window, place))).readUInt32LE(8);
    if (window === 0) return undefined;
    const pid = await pidOf(x11, window);
    if (pid !== undefined) return pid;
  }
}

export async function x11Focus(x11: X11, id: string): Promise<void> {
  const window = Number(id);
  if (!(await managedWindows(x11)))
    return x11.tell(
      request(OP.configure, 0, words(window, STACK_MODE, 0)),
      request(OP.setFocus, REVERT_TO_POINTER_ROOT, words(window, 0)),
    );
  const message = async (about: number, name: string, value: number): Promise<Buffer> =>
    request(
      OP.sendEvent,
      0,
      words(
        x11.root,
        TO_WINDOW_MANAGER,
        halves(CLIENT_MESSAGE | (32 << 8), 0),
        about,
        await atom(x11, name),
        value,
        0,
        0,
        0,
        0,
      ),
    );
  const [workspace] = numbers((await property(x11, window, "_NET_WM_DESKTOP")).value);
  const [current] = numbers((await property(x11, x11.root, "_NET_CURRENT_DESKTOP")).value);
  const onEveryWorkspace = workspace === 0xffffffff;
  if (workspace !== undefined && workspace !== current && !onEveryWorkspace)
    await x11.tell(await message(x11.root, "_NET_CURRENT_DESKTOP", workspace));
  await x11.tell(await message(window, "_NET_ACTIVE_WINDOW", FROM_PAGER));
}
