import type { LaidOutNode } from "./layout.js";

/** Something that a person would click, though the accessibility tree has no control for it. */
export interface Implied {
  readonly node: LaidOutNode;
  /** The hidden checkbox or radio button that it is the label of. */
  readonly toggle?: LaidOutNode;
}

function labelledToggles(layout: readonly LaidOutNode[]): Map<LaidOutNode, LaidOutNode> {
  const labels = new Map(layout.flatMap((node) => (node.labelFor ? [[node.labelFor, node] as const] : [])));
  const toggles = new Map<LaidOutNode, LaidOutNode>();
  for (const node of layout) {
    if (!node.toggle) continue;
    let ancestor = node.parent;
    while (ancestor && ancestor.tag !== "label") ancestor = ancestor.parent;
    for (const label of [ancestor, labels.get(node.toggle.id)]) if (label) toggles.set(label, node);
  }
  return toggles;
}

function startsPointer({ style, parent }: LaidOutNode): boolean {
  if (style?.cursor !== "pointer") return false;
  let ancestor = parent;
  while (ancestor && !ancestor.style) ancestor = ancestor.parent;
  return ancestor?.style?.cursor !== "pointer";
}

/**
 * Finds what a node is part of: the label of a hidden toggle, or an area with a hand for a cursor, which is the only
 * sign of a handler that sits on the document. What is `listed` already is not searched.
 */
export function impliedFinder(
  layout: readonly LaidOutNode[],
  listed: ReadonlySet<LaidOutNode>,
): (inner: LaidOutNode) => Implied | undefined {
  const toggles = labelledToggles(layout);
  return (inner) => {
    let found: Implied | undefined;
    for (let node: LaidOutNode | undefined = inner; node; node = node.parent) {
      if (listed.has(node)) return undefined;
      if (node.tag === "label") {
        const toggle = toggles.get(node);
        return toggle && !listed.has(toggle) ? { node, toggle } : undefined;
      }
      if (!found && !["#text", "html", "body"].includes(node.tag) && startsPointer(node)) found = { node };
    }
    return found;
  };
}
