import { type AccessibilityPort, noAccessibility, type Tree, type TreeWindow } from "../../ports/accessibility.js";
import { type DesktopWindow, Unavailable } from "../../ports/desktop.js";
import { Failure } from "../../ports/failure.js";
import type { ToolCall } from "../calls/tool.js";
import { quote } from "../common/text.js";

export type DesktopCall = ToolCall<"screen" | "control">;

/** The title of a dialog in which we ask the owner, and the first words of such a notification. */
const OUR_QUESTION = "intentic-host asks";

export function accessibilityOf({ ports }: ToolCall): Promise<AccessibilityPort> {
  return (ports.accessibility ?? noAccessibility)();
}

/** Input is shut while a request waits. This also holds for a question that outlasts it, or is another agent's. */
export function refuseOurQuestion({ title, controls = [] }: Pick<Tree, "title"> & Partial<Tree>): void {
  const headings = controls.filter(({ role }) => ["text", "heading", "alert"].includes(role)).map(({ name }) => name);
  if ([title, ...headings].some((words) => words.trim().startsWith(OUR_QUESTION)))
    throw new Failure("That window holds a question for the computer's owner, and only they may answer it.");
}

/** Undefined on a desktop that does not tell of its windows. */
export async function desktopWindows({ ports, permit }: DesktopCall): Promise<readonly DesktopWindow[] | undefined> {
  try {
    return await (await ports.desktop()).windows(permit);
  } catch (error) {
    if (error instanceof Unavailable && ports.accessibility) return undefined;
    throw error;
  }
}

export const bareId = (typed: string): string => typed.trim().replace(/^\[(.*)\]$/, "$1");

/** By id, title or app, or without a name the focused one. A part of a title could send keys to the wrong window. */
export function pickWindow<W extends DesktopWindow | TreeWindow>(windows: readonly W[], typed: string | undefined): W {
  const wanted = typed?.trim().toLowerCase() ?? "";
  const tests: ((window: W) => boolean)[] = wanted
    ? [
        ({ id }) => id.toLowerCase() === bareId(wanted),
        ({ title }) => title.toLowerCase() === wanted,
        ({ app }) => app.toLowerCase() === wanted,
      ]
    : [({ focused }) => focused];
  const found = tests.map((test) => windows.filter(test)).find(({ length }) => length > 0) ?? [];
  if (found.length === 1) return found[0]!;
  const choices = (found.length > 0 ? found : windows)
    .slice(0, 20)
    .map((window) => `${"bounds" in window ? `[${window.id}] ` : ""}${quote(window.title)}`);
  const subject = found.length > 1 ? "More than one window" : "No window";
  throw new Failure(
    `${subject} ${wanted ? `matches ${quote(typed ?? "")}` : "has the focus"}. ` +
      (choices.length > 0 ? `Give window as one of: ${choices.join(", ")}.` : "Try again, or use screenshot."),
  );
}

type Twin = Pick<DesktopWindow, "pid" | "title" | "focused">;

/** The desktop and the tree have no id in common. Undefined unless exactly one of `others` can be the same window. */
export function twinOf<W extends Twin>(window: Twin, siblings: readonly Twin[], others: readonly W[]): W | undefined {
  const own = others.filter(({ pid }) => pid !== undefined && pid === window.pid);
  // An app in a container has two process ids, so there the title must do.
  const unclaimed = others.filter(({ pid }) => pid === undefined || !siblings.some((each) => each.pid === pid));
  const titled = (own.length > 0 ? own : unclaimed).filter(({ title }) => title === window.title);
  if (titled.length === 1) return titled[0];
  // GTK gives a message box another title in the tree.
  const isAlone = siblings.filter(({ pid }) => pid === window.pid).length === 1;
  if (isAlone && own.length === 1) return own[0];
  const alike = (titled.length > 0 ? titled : own).filter(({ focused }) => focused && window.focused);
  return alike.length === 1 ? alike[0] : undefined;
}

export async function findTreeWindow(call: DesktopCall, typed: string | undefined): Promise<TreeWindow> {
  const { windows, silent } = await (await accessibilityOf(call)).windows(call.permit, call.signal);
  const onDesktop = await desktopWindows(call);
  if (!onDesktop) return pickWindow(windows, typed);
  const window = pickWindow(onDesktop, typed);
  refuseOurQuestion(window);
  const twin = twinOf(window, onDesktop, windows);
  if (twin) return twin;
  if (silent.includes(window.pid))
    throw new Failure(`The app of window [${window.id}] does not answer. Try again, or use screenshot.`);
  throw new Failure(
    windows.some(({ pid }) => pid !== undefined && pid === window.pid)
      ? `Window [${window.id}] can't be found among its app's windows. Call focus_window first, or use screenshot.`
      : `Window [${window.id}] has no accessibility tree, so its controls can't be listed. Use screenshot instead.`,
  );
}

/** Every tree is read through here, so that no control of our own question ever gets a ref, or keeps one. */
export async function readTree(call: DesktopCall, { id }: TreeWindow): Promise<Tree | undefined> {
  const tree = await (await accessibilityOf(call)).read(call.permit, id, call.signal);
  if (tree) refuseOurQuestion(tree);
  return tree;
}
