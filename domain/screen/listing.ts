import type { Control, Tree, TreeWindow } from "../../ports/accessibility.js";
import { Failure } from "../../ports/failure.js";
import type { ToolCall } from "../calls/tool.js";
import { shorten } from "../common/text.js";
import { refsOf } from "./refs.js";
import { findTreeWindow, readTree } from "./tree-windows.js";

const LISTING_CHARS = 10_000;
const NAME_CHARS = 200;
/** For a control that was looked for. */
const FOUND_CHARS = 2000;

const CUTS = {
  time: "Cut: the app was too slow to describe the whole window. screenshot shows the rest.",
  size: "Cut: the window has too many parts to read them all. screenshot shows the rest.",
  list: "Cut: a long list was read only around the part that shows. Scroll it for more.",
};

/** An app's own words, which can neither end the quotes nor start a line. */
export function quoted(words: string, max = NAME_CHARS): string {
  const plain = words.replace(/\s+/g, " ").replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, "");
  return JSON.stringify(shorten(plain.trim(), max));
}

export const nameOf = ({ role, name, shownAs = name }: Control, max?: number): string =>
  `${role} ${quoted(shownAs, max)}`;

export const heading = ({ app }: TreeWindow, { title }: Tree): string => `Window: ${quoted(title)} of ${quoted(app)}`;

export function controlLines(
  call: ToolCall,
  window: TreeWindow,
  { controls, cuts }: Omit<Tree, "title">,
  max?: number,
): string[] {
  const lines: string[] = [];
  let size = 0;
  for (const control of controls) {
    if (size > LISTING_CHARS) break;
    const { value, states } = control;
    const line =
      `[${refsOf(call).refFor(control, window)}] ${nameOf(control, max)}` +
      (value === undefined ? "" : ` = ${quoted(value, max)}`) +
      (states.length > 0 ? ` (${states.join(", ")})` : "");
    lines.push(line);
    size += line.length + 1;
  }
  if (lines.length < controls.length)
    lines.push(`Cut: controls 1 to ${lines.length} of ${controls.length}. For more, call read_window with find.`);
  return [...lines, ...cuts.map((cut) => CUTS[cut])];
}

export async function readWindow(
  call: ToolCall<"screen">,
  { window: typed, find = "" }: { window?: string; find?: string },
): Promise<string> {
  const window = await findTreeWindow(call, typed);
  const tree = await readTree(call, window);
  if (!tree) throw new Failure("That window has just closed. list_windows gives the current ones.");
  const wanted = find.trim().toLowerCase();
  const controls = tree.controls.filter(({ role, name, shownAs = name, value = "" }) =>
    [role, shownAs, value].some((words) => words.toLowerCase().includes(wanted)),
  );
  const lines = controlLines(call, window, { controls, cuts: tree.cuts }, wanted ? FOUND_CHARS : NAME_CHARS);
  if (controls.length === 0)
    lines.push(tree.controls.length > 0 ? "No control matches." : "The app lists no controls. Use screenshot instead.");
  return [heading(window, tree), ...lines].join("\n");
}
