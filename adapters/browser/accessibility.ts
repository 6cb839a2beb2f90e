import type { Protocol } from "puppeteer-core";
import { MASKED, type PageElement } from "../../ports/browser.js";
import { elementId, type PageFrame } from "./frames.js";
import { withHints } from "./hints.js";
import { type Implied, impliedFinder } from "./implied.js";
import type { LaidOutNode } from "./layout.js";

type AxNode = Protocol.Accessibility.AXNode;

/** The role given to an element that has a click handler and no role of its own. Its name is its text. */
const CLICKABLE = "clickable";
const LABEL_CHARS = 200;
const LABEL_WORDINGS = 30;

const CONTROLS = new Set([
  "button",
  "link",
  "textbox",
  "searchbox",
  "combobox",
  "listbox",
  "option",
  "checkbox",
  "radio",
  "switch",
  "slider",
  "spinbutton",
  "tab",
  "menuitem",
  "menuitemcheckbox",
  "menuitemradio",
  "treeitem",
]);
/** Chromium's own names for controls that ARIA has no role for. */
const RENAMED: Readonly<Record<string, string>> = {
  DisclosureTriangle: "button",
  DisclosureTriangleGrouped: "button",
  Date: "date",
  DateTime: "datetime",
  InputTime: "time",
  ColorWell: "color",
};
/** Listed so that a model can tell where it is, and what the page has just said. */
const SIGNPOSTS = new Set(["heading", "alert", "status", "dialog", "alertdialog"]);
const FLAGS = ["disabled", "required", "readonly", "expanded", "selected"];
const NEVER_CLICKABLE = new Set(["html", "body", "label", "form"]);

const property = (node: AxNode, name: string): unknown =>
  node.properties?.find((entry) => entry.name === name)?.value.value;

export const nameOf = (node: AxNode): string => String(node.name?.value ?? "").trim();

export function roleOf(node: AxNode): string {
  const role = String(node.role?.value ?? "");
  if (CONTROLS.has(role) || SIGNPOSTS.has(role)) return role;
  return RENAMED[role] ?? (property(node, "editable") && property(node, "focusable") ? "textbox" : CLICKABLE);
}

const isWording = (node: AxNode): boolean => ["StaticText", "image"].includes(String(node.role?.value));

export const isDisabled = (node: AxNode): boolean => property(node, "disabled") === true;

function statesOf(node: AxNode): string[] {
  const toggles = ["checked", "pressed"].flatMap(
    (name) => ({ true: name, mixed: "mixed" })[String(property(node, name))] ?? [],
  );
  return [
    ...toggles,
    ...FLAGS.filter((name) => property(node, name) === true),
    ...(property(node, "invalid") === "true" ? ["invalid"] : []),
  ];
}

/** One frame's accessibility tree. Walks use a stack of their own, since a page decides how deep it goes. */
export class AxTree {
  readonly #nodes: ReadonlyMap<string, AxNode>;
  readonly root: AxNode | undefined;

  constructor(nodes: readonly AxNode[]) {
    this.#nodes = new Map(nodes.map((node) => [node.nodeId, node]));
    this.root = nodes[0];
  }

  *walk(from: AxNode | undefined, enter: (node: AxNode) => boolean = () => true): Generator<AxNode> {
    const stack = from ? [from] : [];
    for (let node = stack.pop(); node; node = stack.pop()) {
      if (!node.ignored) yield node;
      if (!node.ignored && !enter(node)) continue;
      for (const id of node.childIds?.toReversed() ?? []) {
        const child = this.#nodes.get(id);
        if (child) stack.push(child);
      }
    }
  }

  /** The accessible name, or for what has none by its role, the text inside. */
  label(node: AxNode): string {
    if (nameOf(node) !== "" || (roleOf(node) !== CLICKABLE && !SIGNPOSTS.has(roleOf(node)))) return nameOf(node);
    let text = "";
    for (const inner of this.walk(node, (entered) => !property(entered, "editable"))) {
      if (isWording(inner)) text += ` ${nameOf(inner)}`;
      if (text.length > LABEL_CHARS) break;
    }
    return text.trim();
  }

  holdsControl(node: AxNode): boolean {
    for (const inner of this.walk(node)) if (CONTROLS.has(roleOf(inner))) return true;
    return false;
  }
}

function describe(frame: PageFrame, tree: AxTree, node: AxNode, dom: LaidOutNode): PageElement | undefined {
  const role = roleOf(node);
  // A handler on something that holds controls is there to serve them.
  if (
    role === CLICKABLE &&
    (!dom.clickable || NEVER_CLICKABLE.has(dom.tag) || property(node, "editable") || tree.holdsControl(node))
  )
    return undefined;
  const name = tree.label(node);
  if (name === "" && SIGNPOSTS.has(role)) return undefined;

  const options =
    dom.tag === "select" ? [...tree.walk(node)].filter((option) => option.role?.value === "option") : undefined;
  const held =
    options
      ?.filter((option) => property(option, "selected"))
      .map(nameOf)
      .join(", ") || String(node.value?.value ?? "");
  const value = held === "" ? undefined : dom.password ? MASKED : held;
  return {
    id: elementId(frame, dom.backendId),
    role,
    name,
    value,
    states: [...(dom.password ? ["password"] : []), ...statesOf(node)],
    options: options?.map(nameOf),
  };
}

function describeImplied(frame: PageFrame, { node, toggle }: Implied, words: readonly string[]): PageElement[] {
  const name = words.join(" ").trim();
  // With no words of its own, an area is only a wrapper around its controls.
  if (name === "" && !toggle) return [];
  return [
    {
      id: elementId(frame, node.backendId),
      role: toggle?.toggle?.role ?? CLICKABLE,
      name,
      states: toggle?.toggle?.states ?? [],
    },
  ];
}

/** What a frame offers to act on, in reading order. `inner` gives the elements of the frame that a node holds. */
export function elementsOf(
  frame: PageFrame,
  tree: AxTree,
  layout: readonly LaidOutNode[],
  inner: (backendId: number) => readonly PageElement[] | undefined,
): PageElement[] {
  const drawn = new Map(layout.map((node) => [node.backendId, node]));
  const domOf = (node: AxNode): LaidOutNode | undefined => drawn.get(node.backendDOMNodeId ?? -1);
  const isLeaf = (node: AxNode): boolean => ["select", "input", "textarea"].includes(domOf(node)?.tag ?? "");
  const rows = [...tree.walk(tree.root, (entered) => !isLeaf(entered))].flatMap((node) => {
    const dom = domOf(node);
    if (!dom || dom.tag === "#document") return [];
    return [{ node, dom, own: inner(dom.backendId) ?? [describe(frame, tree, node, dom) ?? []].flat() }];
  });

  const impliedAround = impliedFinder(
    layout,
    new Set(rows.filter(({ own }) => own.some(({ role }) => !SIGNPOSTS.has(role))).map(({ dom }) => dom)),
  );
  const wordsOf = new Map<LaidOutNode, string[]>();
  const starts = rows.map(({ node, dom }) => {
    const implied = impliedAround(dom);
    if (!implied) return undefined;
    const earlier = wordsOf.get(implied.node);
    const words = earlier ?? [];
    wordsOf.set(implied.node, words);
    if (isWording(node) && words.length < LABEL_WORDINGS) words.push(nameOf(node));
    return earlier ? undefined : { implied, words };
  });
  const elements = rows.flatMap(({ own }, at) =>
    starts[at] ? [...describeImplied(frame, starts[at].implied, starts[at].words), ...own] : own,
  );
  return withHints(elements, layout, ({ id, role }) => {
    const backendId = Number(id.split("/").at(-1));
    return !SIGNPOSTS.has(role) && id === elementId(frame, backendId) ? drawn.get(backendId) : undefined;
  });
}
