import type { CDPSession, Protocol } from "puppeteer-core";

const STYLES = ["display", "visibility", "white-space-collapse", "cursor"] as const;
const TELLING = ["data-testid", "id", "name", "href", "xlink:href", "src", "data-icon", "class", "type"];

export interface LaidOutNode {
  readonly backendId: number;
  readonly parent: LaidOutNode | undefined;
  /** In lower case, or `#text`. */
  readonly tag: string;
  readonly clickable: boolean;
  readonly password: boolean;
  /** For a checkbox or a radio button. */
  readonly toggle?: { readonly id: string; readonly role: string; readonly states: readonly string[] };
  /** The id that a `<label>` names. */
  readonly labelFor?: string;
  /** Its most telling attribute, as in `id=save`. */
  readonly markup?: string;
  /** Undefined for a node that is not drawn. */
  style?: Readonly<Record<(typeof STYLES)[number], string>>;
  text: string;
}

function nodesOf({ nodes, layout }: Protocol.DOMSnapshot.DocumentSnapshot, strings: readonly string[]): LaidOutNode[] {
  const clickable = new Set(nodes.isClickable?.index);
  const checked = new Set(nodes.inputChecked?.index);
  // What each `<textarea>` holds, of which a listing shows only the start.
  const written = new Map(nodes.textValue?.index.map((index, at) => [index, nodes.textValue?.value[at]]));
  const all: LaidOutNode[] = [];
  for (const [index, backendId] of (nodes.backendNodeId ?? []).entries()) {
    const tag = strings[nodes.nodeName?.[index] ?? -1]?.toLowerCase() ?? "";
    const attributes = (nodes.attributes?.[index] ?? []).map((at) => strings[at] ?? "");
    const attribute = (name: string): string | undefined =>
      attributes.find((_value, at) => at % 2 === 1 && attributes[at - 1] === name);
    const type = (tag === "input" && attribute("type")?.toLowerCase()) || "";
    const telling = TELLING.find((name) => attribute(name) && !attribute(name)?.startsWith("data:"));
    // A "show password" button changes the type, and leaves the autocomplete hint.
    const password = type === "password" || /password$/i.test(attribute("autocomplete") ?? "");
    const states = [
      ...(checked.has(index) ? ["checked"] : []),
      ...(attribute("disabled") === undefined ? [] : ["disabled"]),
    ];
    const toggle = ["checkbox", "radio"].includes(type) ? { id: attribute("id") ?? "", role: type, states } : undefined;
    const text = strings[written.get(index) ?? -1] ?? "";
    all.push({
      backendId,
      tag,
      password,
      toggle,
      labelFor: tag === "label" ? attribute("for") : undefined,
      markup: telling && `${telling}=${attribute(telling)}`,
      parent: all[nodes.parentIndex?.[index] ?? -1],
      clickable: clickable.has(index),
      text,
    });
  }
  for (const [box, index] of layout.nodeIndex.entries()) {
    const node = all[index];
    if (!node) continue;
    node.style ??= Object.fromEntries(
      STYLES.map((name, at) => [name, strings[layout.styles[box]?.[at] ?? -1] ?? ""]),
    ) as LaidOutNode["style"];
    node.text += strings[layout.text[box] ?? -1] ?? "";
  }
  return all;
}

/** For each frame of a session, its nodes in the order they are drawn, with shadow trees in place. */
export async function captureLayout(session: CDPSession): Promise<Map<string, LaidOutNode[]>> {
  const { documents, strings } = await session.send("DOMSnapshot.captureSnapshot", { computedStyles: [...STYLES] });
  return new Map(documents.map((document) => [strings[document.frameId] ?? "", nodesOf(document, strings)]));
}

/** The nearest element around a node whose `display` is not one of those passed over. */
function enclosing(node: LaidOutNode, passedOver: RegExp): LaidOutNode | undefined {
  let ancestor = node.tag === "#text" ? node.parent : node;
  while (ancestor && (!ancestor.style || passedOver.test(ancestor.style.display) || ancestor.tag.startsWith("::")))
    ancestor = ancestor.parent;
  return ancestor;
}

const blockOf = (node: LaidOutNode): LaidOutNode | undefined => enclosing(node, /^(inline|ruby)/);
const boxOf = (node: LaidOutNode): LaidOutNode | undefined => enclosing(node, /^(inline$|ruby)/);

function separator(before: LaidOutNode, after: LaidOutNode): string {
  const [left, right] = [blockOf(before), blockOf(after)];
  if (left === right) return boxOf(before) === boxOf(after) ? "" : " ";
  return right?.style?.display === "table-cell" && right.parent === left?.parent ? "\t" : "\n";
}

/**
 * The visible text, a line for each block and a tab between table cells.
 * `inner` gives the text of the frame that a node holds.
 */
export function textOf(nodes: readonly LaidOutNode[], inner: (backendId: number) => string | undefined): string {
  const parts: string[] = [];
  let previous: LaidOutNode | undefined;
  let gap = "";
  for (const node of nodes) {
    if (node.style?.visibility !== "visible") continue;
    const framed = inner(node.backendId);
    const kept = framed !== undefined || node.style["white-space-collapse"].startsWith("preserve");
    const text = framed ?? (kept ? node.text : node.text.replace(/[ \t\r\n]+/g, " "));
    const words = kept ? text : text.trim();
    if (node.tag === "br" || framed !== undefined) gap = "\n";
    else if (text.startsWith(" ") && !kept) gap ||= " ";
    if (words === "" || node.tag === "br") continue;

    if (previous) parts.push(gap === "\n" ? gap : separator(previous, node) || gap);
    parts.push(words);
    previous = node;
    gap = framed !== undefined ? "\n" : !kept && text.endsWith(" ") ? " " : "";
  }
  return parts.join("");
}
