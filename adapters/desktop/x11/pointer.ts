import type { Point } from "../../../ports/geometry.js";
import type { PointerDevice } from "../common/input.js";
import { words } from "../common/display-socket.js";
import { halves, request, type X11 } from "./connection.js";

const FAKE_INPUT = 2;
const GET_POINTER_MAPPING = 117;
const EVENTS = { keyDown: 2, keyUp: 3, buttonDown: 4, buttonUp: 5, motion: 6 };
const BUTTONS = { left: 1, middle: 2, right: 3 };
const WHEEL = { up: 4, down: 5, left: 6, right: 7 };

export type FakeInput = (event: keyof typeof EVENTS, detail: number, at?: Point) => Buffer;

/** Makes XTEST requests, which apps can't tell from a real device's events. */
export async function fakeInput(x11: X11): Promise<FakeInput> {
  const xtest = await x11.extension("XTEST");
  return (event, detail, { x, y } = { x: 0, y: 0 }) =>
    request(
      xtest,
      FAKE_INPUT,
      words(EVENTS[event] | (detail << 8), 0, x11.root, 0, 0, halves(Math.floor(x), Math.floor(y)), 0, 0),
    );
}

export async function x11Pointer(x11: X11): Promise<PointerDevice> {
  const fake = await fakeInput(x11);
  // The owner may have swapped buttons, and "left" means the one that selects.
  const mapping = (await x11.ask(GET_POINTER_MAPPING, 0)).subarray(32);
  const physical = (logical: number): number => mapping.indexOf(logical) + 1 || logical;
  return {
    move: (to) => x11.tell(fake("motion", 0, to)),
    button: (button, down) => x11.tell(fake(down ? "buttonDown" : "buttonUp", physical(BUTTONS[button]))),
    wheel: (direction) =>
      x11.tell(fake("buttonDown", physical(WHEEL[direction])), fake("buttonUp", physical(WHEEL[direction]))),
  };
}
