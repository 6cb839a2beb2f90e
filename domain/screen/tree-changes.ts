import type { Control, Tree, TreeWindow } from "../../ports/accessibility.js";
import { Failure } from "../../ports/failure.js";
import type { ToolCall } from "../calls/tool.js";
import { count } from "../common/bytes.js";
import { controlLines, heading, quoted } from "./listing.js";
import { identityOf, type Listed, stale } from "./refs.js";
import { whenSettled } from "./settle.js";
import { accessibilityOf, type DesktopCall, readTree } from "./tree-windows.js";

const MAX_NEW_WINDOWS = 2;

interface Seen {
  readonly window: TreeWindow;
  readonly tree: Tree | undefined;
}

const looksOf = (control: Control): string => JSON.stringify([identityOf(control), control.value, control.states]);

function changesOf(call: ToolCall, { window, tree }: Seen, before: Tree | undefined): string[] {
  if (!tree) return before ? [`The window ${quoted(before.title)} has closed.`] : [];
  if (!before) return ["A window has opened.", heading(window, tree), ...controlLines(call, window, tree)];
  const known = new Set(before.controls.map(looksOf));
  const left = new Set(tree.controls.map(({ id }) => id));
  const controls = tree.controls.filter((control) => !known.has(looksOf(control)));
  const gone = before.controls.filter(({ id }) => !left.has(id)).length;
  const lines = [
    ...controlLines(call, window, { controls, cuts: tree.cuts }),
    ...(gone > 0 ? [`No longer listed: ${count(gone, "control")}.`] : []),
  ];
  return lines.length > 0 || tree.title !== before.title ? [`Changed in ${quoted(tree.title)}:`, ...lines] : [];
}

/** The windows that one call acts on by ref, as they were before it did. */
export class TreeWatch {
  readonly #before = new Map<string, Seen>();
  readonly #openAtFirst = new Set<string>();

  /** Throws a `Failure` unless the control is still what was listed, and can be used. */
  async check(call: ToolCall<"control">, { ref, control, window }: Listed): Promise<void> {
    const port = await accessibilityOf(call);
    const isFirst = !this.#before.has(window.id);
    if (isFirst) {
      const { windows, silent } = await port.windows(call.permit, call.signal, window.id);
      if (silent.length > 0) throw new Failure(`The app of [${ref}] does not answer. Try again, or use screenshot.`);
      for (const { id } of windows) this.#openAtFirst.add(id);
    }
    // Only the whole window shows the name of a control that takes it from a label inside.
    const isLabelled = (control.shownAs ?? control.name) !== control.name;
    const tree = isFirst || isLabelled ? await readTree(call, window) : undefined;
    if (isFirst) this.#before.set(window.id, { window, tree });
    const now = isLabelled
      ? tree?.controls.find(({ id }) => id === control.id)
      : await port.inspect(call.permit, control.id, call.signal);
    if (!now || identityOf(now) !== identityOf(control)) throw stale(ref);
    if (now.states.includes("disabled")) throw new Failure(`[${ref}] is disabled, so nothing was done to it.`);
  }

  get isUsed(): boolean {
    return this.#before.size > 0;
  }

  async changes(call: DesktopCall): Promise<string> {
    const { seen, isMoving } = await whenSettled(call, () => this.#look(call), JSON.stringify);
    const lines = seen.flatMap((now) => changesOf(call, now, this.#before.get(now.window.id)?.tree));
    if (isMoving) lines.push("It was still changing. read_window looks again.");
    return lines.join("\n") || "Nothing has changed in the window's controls. screenshot shows the rest.";
  }

  async #look(call: DesktopCall): Promise<Seen[]> {
    const port = await accessibilityOf(call);
    const watched = [...this.#before.values()].map(({ window }) => window);
    const opened = new Map<string, TreeWindow>();
    for (const { id } of watched) {
      const { windows, silent } = await port.windows(call.permit, call.signal, id);
      if (silent.length > 0) throw new Failure("The app does not answer; it may be busy, or waiting in a dialog.");
      for (const window of windows) if (!this.#openAtFirst.has(window.id)) opened.set(window.id, window);
    }
    const windows = [...watched, ...[...opened.values()].slice(-MAX_NEW_WINDOWS)];
    return Promise.all(windows.map(async (window) => ({ window, tree: await readTree(call, window) })));
  }
}
