import type { Rect } from "../../../ports/geometry.js";
import { type Bus, type Dictionary, entryOf, ErrorReply, PROPERTIES, type Variant } from "../linux/bus.js";

const PREFIX = "org.a11y.atspi.";
const NULL_PATH = "/org/a11y/atspi/null";
export const ROOT_PATH = "/org/a11y/atspi/accessible/root";
export const COORDINATES = { screen: 0, window: 1 };

/** Bits of AtspiStateType. */
const STATES = {
  active: 1,
  checked: 4,
  defunct: 6,
  editable: 7,
  expanded: 10,
  focusable: 11,
  focused: 12,
  pressed: 20,
  selectable: 22,
  selected: 23,
  sensitive: 24,
  showing: 25,
};
export type State = keyof typeof STATES;
export type Address = [app: string, path: string];

/** An app answers with an error for what a node lacks, and for a node that is gone. */
export async function unlessLacking<T>(asked: Promise<T>): Promise<T | undefined> {
  try {
    return await asked;
  } catch (error) {
    if (error instanceof ErrorReply) return undefined;
    throw error;
  }
}

/** One object in an app's tree. */
export class TreeNode {
  readonly #bus: Bus;
  readonly #busId: string;
  readonly app: string;
  readonly path: string;

  constructor(bus: Bus, busId: string, [app, path]: Address) {
    this.#bus = bus;
    this.#busId = busId;
    this.app = app;
    this.path = path;
  }

  /** Names the bus too, since the next login's apps get the same addresses again. */
  get id(): string {
    return `${this.app} ${this.path} ${this.#busId}`;
  }

  at(address: Address): TreeNode {
    return new TreeNode(this.#bus, this.#busId, address);
  }

  /** Undefined for an id from another bus. */
  withId(id: string): TreeNode | undefined {
    const [app = "", path = ""] = id.split(" ");
    const node = this.at([app, path]);
    return node.id === id ? node : undefined;
  }

  /** `method` is such as "Action.DoAction". */
  call<T>(method: string, signature?: string, ...body: unknown[]): Promise<T> {
    const [face, member] = method.split(".");
    return this.#send(`${PREFIX}${face}`, member, signature, body);
  }

  async get<T>(property: string): Promise<T> {
    const [face, name] = property.split(".");
    return (await this.#send<Variant>(PROPERTIES, "Get", "ss", [`${PREFIX}${face}`, name]))[1][0] as T;
  }

  async basics(): Promise<{ name: string; description: string; childCount: number }> {
    const all = await this.#send<Dictionary>(PROPERTIES, "GetAll", "s", [`${PREFIX}Accessible`]);
    const words = (key: string): string => (entryOf(all, key) as string | undefined) ?? "";
    return { name: words("Name"), description: words("Description"), childCount: Number(entryOf(all, "ChildCount")) };
  }

  async states(): Promise<Set<State>> {
    const [bits = 0] = await this.call<number[]>("Accessible.GetState");
    return new Set((Object.keys(STATES) as State[]).filter((state) => (bits >>> STATES[state]) & 1));
  }

  /** GTK logs a warning for each call to an interface that a node lacks. */
  async offers(face: string): Promise<boolean> {
    return (await this.call<string[]>("Accessible.GetInterfaces")).includes(`${PREFIX}${face}`);
  }

  async parent(): Promise<TreeNode> {
    return this.at(await this.get<Address>("Accessible.Parent"));
  }

  async children(): Promise<TreeNode[]> {
    return (await this.call<Address[]>("Accessible.GetChildren")).flatMap((address) => this.#unlessNull(address) ?? []);
  }

  /** The node that a method answers with, if any. */
  async follow(method: string, signature: string, ...body: unknown[]): Promise<TreeNode | undefined> {
    const address = await unlessLacking(this.call<Address>(method, signature, ...body));
    return address && this.#unlessNull(address);
  }

  async bounds(coordinates: number): Promise<Rect> {
    const [x = 0, y = 0, width = 0, height = 0] = await this.call<number[]>("Component.GetExtents", "u", coordinates);
    return { x, y, width, height };
  }

  #unlessNull(address: Address): TreeNode | undefined {
    return address[0] === "" || address[1] === NULL_PATH ? undefined : this.at(address);
  }

  #send<T>(face: string, member: string | undefined, signature: string | undefined, body: unknown[]): Promise<T> {
    const to = { destination: this.app, path: this.path, interface: face, member };
    return this.#bus.call(signature ? { ...to, signature, body } : to);
  }
}
