import { setTimeout as sleep } from "node:timers/promises";
import type { DesktopPort, DesktopWindow, Monitor, Problem } from "../../../ports/desktop.js";
import type { Modifier, NamedKey } from "../../../ports/keys.js";
import type { ScreenPort } from "../../../ports/screen.js";
import { captureOf } from "../common/capture.js";
import { playGesture, type PointerDevice, typeInPieces } from "../common/input.js";
import { problemsOf } from "../common/programs.js";
import { decode, DesktopProcess, type DesktopProcessDeps } from "./desktop-process.js";
import { CAPTURE, DESKTOP, OPENER, type Script } from "./desktop-source.js";

const VIRTUAL_KEYS: Readonly<Record<Modifier | NamedKey, number>> = {
  shift: 0x10,
  ctrl: 0x11,
  alt: 0x12,
  super: 0x5b,
  Return: 0x0d,
  Escape: 0x1b,
  Tab: 0x09,
  BackSpace: 0x08,
  Delete: 0x2e,
  Insert: 0x2d,
  Home: 0x24,
  End: 0x23,
  Page_Up: 0x21,
  Page_Down: 0x22,
  Left: 0x25,
  Up: 0x26,
  Right: 0x27,
  Down: 0x28,
  space: 0x20,
  Caps_Lock: 0x14,
  Print: 0x2c,
  Menu: 0x5d,
};
const F1 = 0x70;
const BUTTONS = { left: 0, right: 1, middle: 2 };
const WHEEL = { up: [0, 1], down: [0, -1], left: [1, -1], right: [1, 1] };
/** Apps drop characters that arrive in one large burst. */
const PIECE_CHARS = 4;
const PIECE_GAP_MS = 10;

function virtualKey(name: string): number | undefined {
  if (Object.hasOwn(VIRTUAL_KEYS, name)) return VIRTUAL_KEYS[name as NamedKey];
  return /^F\d+$/.test(name) ? F1 + Number(name.slice(1)) - 1 : undefined;
}

/** The primary's corner is the origin. */
function monitorOf(row: string): Monitor {
  const [x = 0, y = 0, width = 0, height = 0] = row.split(" ").map(Number);
  return { x, y, width, height, primary: x === 0 && y === 0 };
}

function windowOf(row: string): DesktopWindow {
  const [numbers = "", app = "", title = ""] = row.split(",");
  const [id, x = 0, y = 0, width = 0, height = 0, focused, shown] = numbers.split(" ").map(Number);
  return {
    id: String(id),
    app: decode(app),
    title: decode(title),
    bounds: { x, y, width, height },
    focused: focused === 1,
    shown: shown === 1,
  };
}

const problemsWith = (shell: DesktopProcess): Promise<Problem[]> =>
  problemsOf(() => shell.ask("bounds")).finally(() => shell.closeWhenDone());

export function createWindowsScreen(deps: DesktopProcessDeps): ScreenPort {
  const shell = new DesktopProcess(deps, CAPTURE);
  return {
    capture: async () => captureOf(Buffer.from(await shell.ask("capture"), "base64"), "Windows"),
    problems: () => problemsWith(shell),
  };
}

export function createWindowsDesktop(deps: DesktopProcessDeps, script: Script = DESKTOP): DesktopPort {
  const shell = new DesktopProcess(deps, script);
  const tell = async (verb: string, text: string, ...numbers: number[]): Promise<void> => {
    await shell.ask(verb, text, ...numbers);
  };
  const pointer: PointerDevice = {
    move: ({ x, y }) => tell("move", "", Math.floor(x), Math.floor(y)),
    button: (button, down) => tell("button", "", BUTTONS[button], Number(down)),
    wheel: (direction) => tell("wheel", "", ...WHEEL[direction]),
  };
  // In a PowerShell of its own that exits at once, so that ending one of our process trees never takes the app along.
  const open = (verb: string, target: string): Promise<string> => {
    const opener = new DesktopProcess(deps, OPENER);
    return opener.ask(verb, target).finally(() => opener.closeWhenDone());
  };
  return {
    async layout() {
      const [x = 0, y = 0, width = 0, height = 0] = (await shell.ask("bounds")).split(" ").map(Number);
      return { bounds: { x, y, width, height }, pixels: { width, height } };
    },
    monitors: async () => (await shell.ask("monitors")).split(";").filter(Boolean).map(monitorOf),
    windows: async () => (await shell.ask("windows")).split(";").filter(Boolean).map(windowOf),
    focus: (_permit, id) => tell("focus", "", Number(id)),
    point: (_permit, gesture, signal) => playGesture(pointer, gesture, signal),
    async press(_permit, { modifiers, key = "" }, signal) {
      // Starting PowerShell takes long enough for a pause to arrive.
      await shell.ask("bounds");
      signal.throwIfAborted();
      await tell(
        "press",
        virtualKey(key) === undefined ? key : "",
        ...[...modifiers, key].flatMap((name) => virtualKey(name) ?? []),
      );
    },
    async type(_permit, text, signal) {
      await shell.ask("bounds");
      return typeInPieces(text, PIECE_CHARS, signal, (piece) => tell("type", piece).then(() => sleep(PIECE_GAP_MS)));
    },
    readClipboard: async () => decode(await shell.ask("readClipboard")),
    writeClipboard: (_permit, text) => tell("writeClipboard", text),
    openApp: async (_permit, name) => (await open("openApp", name)) !== "missing",
    openUrl: (_permit, url) => open("open", url).then(() => undefined),
    openFile: ({ path }) => open("open", path).then(() => undefined),
    problems: () => problemsWith(shell),
  };
}
