import * as z from "zod";
import { defineTool, inCase, type Spellings, type Tool } from "../calls/tool.js";
import { readClipboard, writeClipboard } from "../screen/clipboard.js";
import { computer, computerInput, refFacts, stepsOf } from "../screen/computer.js";
import { readWindow } from "../screen/listing.js";
import { open } from "../screen/open.js";
import { screenshot } from "../screen/screenshot.js";
import { focusWindow, listWindows } from "../screen/windows.js";

const MAX_CLIPBOARD_CHARS = 2_000_000;
const MAX_TARGET_CHARS = 32_000;
/** Covers each way of capturing in turn, one of which may wait for the owner's consent. */
const CAPTURE_DEADLINE_MS = 120_000;
const MS_PER_TYPED_CHAR = 30;

const regionAsList: Spellings = {
  toOwn(args) {
    const { region } = args;
    if (!Array.isArray(region)) return args;
    const [x, y, width, height]: unknown[] = region;
    return region.length === 4 ? { ...args, region: { x, y, width, height } } : "region is [x, y, width, height]";
  },
};

const screenshotTool = defineTool({
  name: "screenshot",
  title: "Take a screenshot",
  description:
    "Shows the whole screen, scaled down. All coordinates are pixels of that image. " +
    "A window (its id) or a region gives a sharper crop.",
  effect: "read",
  input: z.strictObject({
    window: z.string().optional(),
    region: z.strictObject({ x: z.int(), y: z.int(), width: z.int().min(1), height: z.int().min(1) }).optional(),
    display: z.int().optional(),
  }),
  unlisted: ["display"],
  spellings: regionAsList,
  audit: { window: "text", region: "text", display: "text" },
  switches: ["screen"],
  deadlineMs: () => CAPTURE_DEADLINE_MS,
  run: async (args, call) => ({ content: await screenshot(call, args) }),
});

const listWindowsTool = defineTool({
  name: "list_windows",
  title: "List windows",
  description: "Lists open windows: [id], app, title, bounds, focus.",
  effect: "read",
  input: z.strictObject({}),
  audit: {},
  switches: ["screen"],
  run: (_args, call) => listWindows(call),
});

const readWindowTool = defineTool({
  name: "read_window",
  title: "Read a window's controls",
  description:
    "Lists the controls and text of a window (id or title; default: focused), with refs for computer. " +
    "Far smaller than a screenshot. Linux only.",
  effect: "read",
  input: z.strictObject({ window: z.string().optional(), find: z.string().optional() }),
  audit: { window: "text", find: "text" },
  switches: ["screen"],
  run: (args, call) => readWindow(call, args),
});

const focusWindowTool = defineTool({
  name: "focus_window",
  title: "Focus a window",
  description: "Raises a window and gives it the keyboard.",
  effect: "change",
  input: z.strictObject({ id: z.string() }),
  audit: { id: "text" },
  switches: ["control"],
  run: ({ id }, call) => focusWindow(call, id),
});

const openTool = defineTool({
  name: "open",
  title: "Open an app, file or URL",
  description: "Opens an app by name (no arguments), a file or a URL on the owner's desktop.",
  effect: "destroy",
  input: z.strictObject({ target: z.string().max(MAX_TARGET_CHARS) }),
  audit: { target: "text" },
  switches: ["shell"],
  unconfined: true,
  run: ({ target }, call) => open(call, target),
});

const clipboardTool = defineTool({
  name: "clipboard",
  title: "Use the clipboard",
  description: "Reads or replaces the clipboard's text.",
  effect: "destroy",
  input: z.strictObject({
    action: z.enum(["read", "write"]),
    text: z.string().max(MAX_CLIPBOARD_CHARS).optional(),
    offset: z.int().min(0).optional(),
  }),
  audit: { action: "text", text: "length", offset: "text" },
  harmless: ({ action }) => action === "read",
  switches: { cases: { "to read": ["screen"], "to write": ["control"] }, pick: ({ action }) => `to ${action}` },
  run: ({ action, text, offset = 0 }, call) =>
    action === "read" ? readClipboard(inCase(call, "screen"), offset) : writeClipboard(inCase(call, "control"), text),
});

const computerTool = defineTool({
  name: "computer",
  alias: "device",
  title: "Use the mouse and keyboard",
  description:
    "Does an action, or actions until one fails, then takes a screenshot. " +
    "coordinate and to (a drag's end) are [x, y] in the full screenshot. type sends text to " +
    "the focused window; key presses text such as Return, Page_Up or ctrl+shift+t (also alt, super). " +
    "A ref from read_window replaces coordinate, or has its text replaced by type; the answer is then what changed. " +
    "With window, keys go only to that window.",
  effect: "destroy",
  input: computerInput,
  unlisted: ["frame"],
  audit: {
    action: "text",
    coordinate: "text",
    ref: "text",
    to: "text",
    text: "length",
    direction: "text",
    amount: "text",
    ms: "text",
    actions: "length",
    window: "text",
    screenshot: "text",
    frame: "text",
  },
  switches: ["control"],
  foresee: async (args, call) => refFacts(call, args),
  deadlineMs: (args) =>
    stepsOf(args).reduce((sum, { text = "", ms }) => sum + ms + text.length * MS_PER_TYPED_CHAR, CAPTURE_DEADLINE_MS),
  run: (args, call) => computer(call, args),
});

export const screenTools: readonly Tool[] = [
  screenshotTool,
  listWindowsTool,
  readWindowTool,
  focusWindowTool,
  openTool,
  clipboardTool,
  computerTool,
];
