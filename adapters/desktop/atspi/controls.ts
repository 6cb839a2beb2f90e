import type { Control } from "../../../ports/accessibility.js";
import { contains, middleOf, type Rect } from "../../../ports/geometry.js";
import { type Address, COORDINATES, ROOT_PATH, type State, type TreeNode, unlessLacking } from "./node.js";

/** Numbers of AtspiRole, since toolkits differ in their names for them. */
const ROLE_NUMBERS = {
  alert: [2, 101],
  button: [43, 62, 129],
  cell: [56],
  checkbox: [7],
  columnheader: [10, 57],
  combobox: [11],
  heading: [83],
  link: [88],
  listitem: [32],
  menu: [33],
  menuitem: [8, 35, 45],
  password: [40],
  progressbar: [42],
  radio: [44],
  slider: [51],
  spinbutton: [52],
  status: [54],
  switch: [130],
  tab: [37],
  terminal: [60],
  text: [29, 73, 116],
  textbox: [61, 79],
  treeitem: [91],
};
const ROLES = new Map(Object.entries(ROLE_NUMBERS).flatMap(([role, all]) => all.map((number) => [number, role])));
const LISTED_STATES: readonly State[] = ["checked", "pressed", "selected", "expanded", "focused"];
const LABELLED_BY = 2;
const MAX_VALUE_CHARS = 2001;
const CLICK_ACTIONS = /^(click|press|toggle|jump|check|uncheck|select|open|showmenu)$/i;
const MAX_ACTIONS = 20;
const MAX_DEPTH = 100;

async function labelOf(node: TreeNode): Promise<string | undefined> {
  const relations = await node.call<[number, Address[]][]>("Accessible.GetRelationSet");
  const label = relations.find(([kind]) => kind === LABELLED_BY)?.[1][0];
  return label && node.at(label).get("Accessible.Name");
}

async function textOf(node: TreeNode, isSecret: boolean): Promise<string | undefined> {
  if (!(await node.offers("Text"))) return undefined;
  const length = await node.get<number>("Text.CharacterCount");
  if (length <= 0) return "";
  // A password is never asked for, so masking it does not depend on the toolkit.
  return isSecret ? "••••" : node.call("Text.GetText", "ii", 0, Math.min(length, MAX_VALUE_CHARS));
}

async function valueOf(node: TreeNode, role: string): Promise<string | undefined> {
  if (["textbox", "password", "spinbutton", "terminal"].includes(role)) return textOf(node, role === "password");
  if (role !== "slider" && role !== "progressbar") return undefined;
  return String(Number((await node.get<number>("Value.CurrentValue")).toPrecision(6)));
}

export interface Described {
  /** Undefined for what only lays out other nodes. */
  readonly control: Control | undefined;
  readonly name: string;
  readonly childCount: number;
}

/** Undefined for a node that is hidden or gone. */
export async function describe(node: TreeNode): Promise<Described | undefined> {
  const states = await unlessLacking(node.states());
  if (!states?.has("showing") || states.has("defunct")) return undefined;
  const found = await unlessLacking(Promise.all([node.basics(), node.call<number>("Accessible.GetRole")]));
  if (!found) return undefined;
  const [{ name, description, childCount }, number] = found;
  const role = ROLES.get(number) ?? (name !== "" && states.has("focusable") ? "control" : undefined);
  if (role === undefined) return { control: undefined, name, childCount };
  const isWords = role === "text" || role === "cell";
  const [other, value] = await Promise.all([
    name || unlessLacking(isWords ? textOf(node, false) : labelOf(node)),
    unlessLacking(valueOf(node, role)),
  ]);
  const control = {
    id: node.id,
    role,
    name: other || description,
    value,
    states: [
      ...LISTED_STATES.filter((state) => states.has(state)),
      ...(states.has("sensitive") ? [] : ["disabled"]),
      ...(role === "textbox" && !states.has("editable") ? ["readonly"] : []),
    ],
  };
  return { control: isWords && control.name.trim() === "" ? undefined : control, name, childCount };
}

/** Undefined when something that holds it cuts off its middle. A menu is a window of its own, which nothing cuts. */
export async function boundsInSight(node: TreeNode): Promise<Rect | undefined> {
  const bounds = await node.bounds(COORDINATES.screen);
  for (let depth = 0, holder = node; depth < MAX_DEPTH; depth++) {
    if (!contains(await holder.bounds(COORDINATES.screen), middleOf(bounds))) return undefined;
    holder = await holder.parent();
    if (holder.path === ROOT_PATH) return bounds;
    const role = ROLES.get(await holder.call<number>("Accessible.GetRole"));
    if (role === "menu") return bounds;
    // A page lies beside its tab.
    if (role === "tab") holder = await holder.parent();
  }
  return undefined;
}

const grabFocus = async (node: TreeNode): Promise<boolean> =>
  (await unlessLacking(node.call<boolean>("Component.GrabFocus"))) === true;

async function select(node: TreeNode): Promise<boolean> {
  const parent = await node.parent();
  const index = await node.call<number>("Accessible.GetIndexInParent");
  if ((await parent.offers("Selection")) && (await unlessLacking(parent.call("Selection.SelectChild", "i", index))))
    return true;
  // A row of a GTK table is selected by giving one of its cells the focus.
  return grabFocus(node);
}

async function actionsOf(node: TreeNode): Promise<string[]> {
  const length = (await node.offers("Action")) ? Math.min(MAX_ACTIONS, await node.get<number>("Action.NActions")) : 0;
  return Promise.all(Array.from({ length }, (_, index) => node.call<string>("Action.GetName", "i", index)));
}

/** "activate" comes last: on a field or a row it is Enter, which does more than a click. */
export async function press(node: TreeNode): Promise<boolean> {
  const [states, actions] = await Promise.all([node.states(), actionsOf(node)]);
  const run = (index: number): Promise<boolean> => node.call("Action.DoAction", "i", index);
  const click = actions.findIndex((name) => CLICK_ACTIONS.test(name));
  if (click >= 0) return run(click);
  if (states.has("selectable")) return select(node);
  if (await node.offers("EditableText")) return grabFocus(node);
  return actions.includes("activate") && run(actions.indexOf("activate"));
}

export async function setText(node: TreeNode, text: string): Promise<boolean> {
  if (!(await node.states()).has("editable") || !(await node.offers("EditableText"))) return false;
  if (!(await node.call<boolean>("EditableText.SetTextContents", "s", text))) return false;
  await grabFocus(node);
  // The focus selects it all, and the next key would replace it.
  await unlessLacking(node.call("Text.SetCaretOffset", "i", Array.from(text).length));
  return true;
}
