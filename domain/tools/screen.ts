import * as z from "zod";
import { defineTool, inCase, type Tool } from "../calls/tool.js";
import { readClipboard, writeClipboard } from "../screen/clipboard.js";
import { computer, computerInput } from "../screen/computer.js";
import { open } from "../screen/open.js";
import { screenshot } from "../screen/screenshot.js";
import { focusWindow, listWindows } from "../screen/windows.js";

const MAX_CLIPBOARD_CHARS = 2_000_000;
const MAX_TARGET_CHARS = 32_000;
/** Covers each way of capturing in turn, one of which may wait for the owner's consent. */
const CAPTURE_DEADLINE_MS = 120_000;
const MS_PER_TYPED_CHAR = 30;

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
  }),
  audit: { window: "text", region: "text" },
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
  title: "Use the mouse and keyboard",
  description:
    "Does one action, then takes a screenshot. " +
    "coordinate and to (a drag's end) are [x, y] in the full screenshot. type sends text to " +
    "the focused window; key presses text such as Return, Page_Up or ctrl+shift+t (also alt, super).",
  effect: "destroy",
  input: computerInput,
  audit: {
    action: "text",
    coordinate: "text",
    to: "text",
    text: "length",
    direction: "text",
    amount: "text",
    ms: "text",
    screenshot: "text",
  },
  switches: ["control"],
  deadlineMs: ({ text = "", ms }) => CAPTURE_DEADLINE_MS + ms + text.length * MS_PER_TYPED_CHAR,
  run: (args, call) => computer(call, args),
});

export const screenTools: readonly Tool[] = [
  screenshotTool,
  listWindowsTool,
  focusWindowTool,
  openTool,
  clipboardTool,
  computerTool,
];
