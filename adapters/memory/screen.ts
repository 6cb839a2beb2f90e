import type { DesktopPort, DesktopWindow, Gesture, Layout, Monitor } from "../../ports/desktop.js";
import { fittedSize, type Rect } from "../../ports/geometry.js";
import type { Chord } from "../../ports/keys.js";
import type { Picture, ScreenPort, ScreenPorts } from "../../ports/screen.js";
import { memoryAccessibility, type MemoryControl } from "./accessibility.js";
import type { MemoryDeps } from "./deps.js";

export interface MemoryWindow extends Omit<DesktopWindow, "focused"> {
  /** Red, green and blue. The window is a plain rectangle on black. */
  readonly colour: readonly number[];
  /** What was typed while it had the focus. */
  typed: string;
  /** Without them it has no accessibility tree. */
  controls?: MemoryControl[];
}

/** A desktop that tests arrange and inspect. The last window is in front and has the focus. */
export interface MemoryDisplay {
  layout: Layout;
  /** By default, one that fills the layout. */
  monitors?: Monitor[];
  windows: MemoryWindow[];
  clipboard: string;
  /** The names that `open` can start. */
  apps: string[];
  /** How long each character takes on the harness's clock. */
  msPerCharacter: number;
  readonly gestures: Gesture[];
  readonly chords: Chord[];
  readonly opened: string[];
}

export interface MemoryScreenPorts extends ScreenPorts {
  readonly display: MemoryDisplay;
}

const windowAt = (windows: readonly MemoryWindow[], x: number, y: number): MemoryWindow | undefined =>
  windows.findLast(
    ({ shown, bounds }) =>
      shown && x >= bounds.x && y >= bounds.y && x < bounds.x + bounds.width && y < bounds.y + bounds.height,
  );

async function draw({ bounds, pixels }: Layout, windows: readonly MemoryWindow[], part: Rect): Promise<Picture> {
  const { width, height } = fittedSize(part);
  const data = new Uint8Array(width * height * 4);
  for (let y = 0, at = 0; y < height; y++) {
    const down = bounds.y + ((part.y + ((y + 0.5) * part.height) / height) * bounds.height) / pixels.height;
    for (let x = 0; x < width; x++, at += 4) {
      const window = windowAt(
        windows,
        bounds.x + ((part.x + ((x + 0.5) * part.width) / width) * bounds.width) / pixels.width,
        down,
      );
      if (window) data.set(window.colour, at);
      data[at + 3] = 255;
    }
  }
  const { encodePng } = await import("../images/png.js");
  return { width, height, mimeType: "image/png", bytes: await encodePng({ width, height, data }) };
}

function memoryDesktop(display: MemoryDisplay, { clock }: MemoryDeps): DesktopPort {
  const raise = (id: string | undefined): void => {
    display.windows = [
      ...display.windows.filter((window) => window.id !== id),
      ...display.windows.filter((window) => window.id === id).map((window) => Object.assign(window, { shown: true })),
    ];
  };
  const enter = (text: string): void => {
    const front = display.windows.at(-1);
    if (front) front.typed += text;
  };
  return {
    layout: async () => display.layout,
    monitors: async () => display.monitors ?? [{ ...display.layout.bounds, primary: true }],
    windows: async () =>
      display.windows.map(({ id, app, title, bounds, shown }) => ({
        id,
        app,
        title,
        bounds,
        shown,
        focused: id === display.windows.at(-1)?.id,
      })),
    focus: async (_permit, id) => raise(id),
    async point(_permit, gesture, signal) {
      signal.throwIfAborted();
      display.gestures.push(gesture);
      if (gesture.kind === "click" && gesture.at) raise(windowAt(display.windows, gesture.at.x, gesture.at.y)?.id);
    },
    async press(_permit, chord, signal) {
      signal.throwIfAborted();
      display.chords.push(chord);
      if (chord.key === "Return" && chord.modifiers.length === 0) enter("\n");
    },
    async type(_permit, text, signal) {
      let typed = 0;
      for (const character of text) {
        if (signal.aborted) break;
        enter(character);
        typed++;
        if (display.msPerCharacter > 0)
          await new Promise<void>((resolve) => clock.after(display.msPerCharacter, resolve));
      }
      return typed;
    },
    readClipboard: async () => display.clipboard,
    writeClipboard: async (_permit, text) => void (display.clipboard = text),
    openApp: async (_permit, name) => display.apps.includes(name) && display.opened.push(name) > 0,
    openUrl: async (_permit, url) => void display.opened.push(url),
    openFile: async ({ path }) => void display.opened.push(path),
    problems: async () => [],
  };
}

export function memoryScreenPorts(deps: MemoryDeps): MemoryScreenPorts {
  const size = { width: 640, height: 400 };
  const display: MemoryDisplay = {
    layout: { bounds: { x: 0, y: 0, ...size }, pixels: size },
    windows: [],
    clipboard: "",
    apps: [],
    msPerCharacter: 0,
    gestures: [],
    chords: [],
    opened: [],
  };
  const desktop = memoryDesktop(display, deps);
  const screen: ScreenPort = {
    async capture() {
      const { layout } = display;
      const windows = [...display.windows];
      return { ...layout.pixels, render: (part = { x: 0, y: 0, ...layout.pixels }) => draw(layout, windows, part) };
    },
    problems: async () => [],
  };
  return {
    display,
    graphicalSession: async () => "In-memory desktop",
    screen: async () => screen,
    desktop: async () => desktop,
    accessibility: async () => memoryAccessibility(display),
  };
}
