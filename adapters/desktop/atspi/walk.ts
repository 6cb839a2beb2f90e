import type { Control, Tree } from "../../../ports/accessibility.js";
import type { Rect } from "../../../ports/geometry.js";
import { describe } from "./controls.js";
import { COORDINATES, type TreeNode, unlessLacking } from "./node.js";

const MAX_NODES = 3000;
/** An app makes an object for each child that is asked for, so all rows of a long table would freeze it. */
const MAX_CHILDREN = 200;
/** So that a slow app has given whole controls by the deadline, and is left with little to answer after it. */
const SIBLINGS_AT_ONCE = 8;

interface Branch {
  control?: Control | undefined;
  bounds?: Rect | undefined;
  readonly below: Branch[];
}

const byPlace = (a: Rect, b: Rect): number => (a.y + a.height <= b.y || b.y + b.height <= a.y ? a.y - b.y : a.x - b.x);

/** GTK gives a grid's children in the order they were added, which can part each field from its label. */
function inReadingOrder(branches: readonly Branch[]): Control[] {
  const parts = branches
    .map((branch) => ({ ...branch, controls: flatten(branch) }))
    .filter(({ controls }) => controls.length > 0);
  if (parts.every(({ bounds }) => bounds && bounds.x >= 0 && bounds.y >= 0))
    parts.sort((a, b) => byPlace(a.bounds!, b.bounds!));
  return parts.flatMap(({ controls }) => controls);
}

/** A button's label is often a node of its own. It is said once, and names a control that had no name. */
function flatten({ control, below }: Branch): Control[] {
  const inner = inReadingOrder(below);
  if (!control) return inner;
  const name = control.name || (inner.find(({ role }) => role === "text")?.name ?? "");
  return [{ ...control, shownAs: name }, ...inner.filter((each) => each.role !== "text" || each.name !== name)];
}

/** Reads what a window shows. `found` is valid at any moment, so that a deadline keeps what came before it. */
export class Walk {
  readonly #top: Branch = { below: [] };
  readonly #seen = new Set<string>();
  readonly #cuts = new Set<Tree["cuts"][number]>();
  #title: string | undefined;

  found(isLate: boolean): Tree | undefined {
    if (this.#title === undefined) return undefined;
    const cuts = [...this.#cuts, ...(isLate ? (["time"] as const) : [])];
    return { title: this.#title, controls: inReadingOrder(this.#top.below), cuts };
  }

  async visit(node: TreeNode, branch: Branch = this.#top): Promise<void> {
    if (this.#seen.has(node.id)) return;
    if (this.#seen.size >= MAX_NODES) return void this.#cuts.add("size");
    this.#seen.add(node.id);
    const described = await describe(node);
    if (!described) return;
    this.#title ??= described.name;
    branch.control = described.control;
    branch.bounds = await unlessLacking(node.bounds(COORDINATES.window));
    if (described.childCount === 0) return;
    const children = (await unlessLacking(this.#childrenOf(node, described.childCount))) ?? [];
    for (let at = 0; at < children.length; at += SIBLINGS_AT_ONCE)
      await Promise.all(
        children.slice(at, at + SIBLINGS_AT_ONCE).map((child) => {
          const next = { below: [] };
          branch.below.push(next);
          return this.visit(child, next);
        }),
      );
  }

  /** Of very many, those around the one that shows in the middle. */
  async #childrenOf(node: TreeNode, count: number): Promise<TreeNode[]> {
    if (!(count > MAX_CHILDREN)) return node.children();
    this.#cuts.add("list");
    const { x, y, width, height } = await node.bounds(COORDINATES.window);
    const middle = [x + (width >> 1), y + (height >> 1), COORDINATES.window];
    const shown = await node.follow("Component.GetAccessibleAtPoint", "iiu", ...middle);
    const index = (await shown?.call<number>("Accessible.GetIndexInParent")) ?? 0;
    const first = Math.max(0, Math.min(index - MAX_CHILDREN / 2, count - MAX_CHILDREN));
    const children = await Promise.all(
      Array.from({ length: MAX_CHILDREN }, (_, at) => node.follow("Accessible.GetChildAtIndex", "i", first + at)),
    );
    return children.filter((child) => child !== undefined);
  }
}
