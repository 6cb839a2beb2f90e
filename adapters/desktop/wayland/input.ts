import { Unavailable } from "../../../ports/desktop.js";
import type { Chord, Modifier } from "../../../ports/keys.js";
import { type PointerDevice, typeInPieces } from "../common/input.js";
import type { Programs } from "../common/programs.js";
import { words } from "../common/display-socket.js";
import { keysymOf, MODIFIER_KEYSYMS } from "../common/keysyms.js";
import { type Wayland, withWayland } from "./connection.js";
import { waylandLayout } from "./layout.js";

const DEVICES = { pointer: "zwlr_virtual_pointer_manager_v1", keyboard: "zwp_virtual_keyboard_manager_v1" };
const POINTER = { create: 0, moveTo: 1, button: 2, frame: 4, axisSource: 5, notch: 7 };
const BUTTONS = { left: 0x110, right: 0x111, middle: 0x112 };
const WHEEL = { up: [0, -1], down: [0, 1], left: [1, -1], right: [1, 1] } as const;
/** 15 degrees, as a fixed-point number. */
const NOTCH = 15 * 256;
/** Positions are whole fractions of the layout, and a logical pixel is several real ones. */
const SUBPIXELS = 8;
/**
 * wtype numbers its keys from 1, and Chromium takes punctuation on key 1 for Escape and on key 14 for BackSpace.
 * So the first number is spent on a release of nothing, and a run has at most 12 characters.
 */
const SKIP_FIRST_KEY = ["-p", "VoidSymbol"];
const PIECE_CHARS = 12;
const WTYPE_MODIFIERS: Readonly<Record<Modifier, string>> = { ctrl: "ctrl", alt: "alt", shift: "shift", super: "logo" };

export function requireDevice(wayland: Wayland, device: keyof typeof DEVICES): void {
  if (wayland.offers(DEVICES[device])) return;
  throw new Unavailable(
    `This Wayland desktop offers programs no virtual ${device} (GNOME and KDE don't).`,
    "Its owner can choose an X11 session at the login screen; commands and the browser tools work without one.",
  );
}

export async function waylandPointer(wayland: Wayland): Promise<PointerDevice> {
  requireDevice(wayland, "pointer");
  const { bounds } = await waylandLayout(wayland);
  const [manager = 0] = wayland.bind(DEVICES.pointer);
  const pointer = wayland.create();
  wayland.send(manager, POINTER.create, words(0, pointer));
  const emit = (opcode: number, ...values: number[]): Promise<void> => {
    wayland.send(pointer, opcode, words(Number((process.hrtime.bigint() / 1_000_000n) & 0xffffffffn), ...values));
    wayland.send(pointer, POINTER.frame);
    return wayland.roundTrip();
  };
  return {
    move: ({ x, y }) =>
      emit(
        POINTER.moveTo,
        ...[x - bounds.x, y - bounds.y, bounds.width, bounds.height].map((value) => Math.floor(value * SUBPIXELS)),
      ),
    button: (button, down) => emit(POINTER.button, BUTTONS[button], Number(down)),
    wheel(direction) {
      const [axis, sign] = WHEEL[direction];
      wayland.send(pointer, POINTER.axisSource, words(0));
      return emit(POINTER.notch, axis, sign * NOTCH, sign);
    },
  };
}

export async function requireKeyboard(programs: Programs): Promise<void> {
  await withWayland(programs, (wayland) => requireDevice(wayland, "keyboard"));
  programs.need("wtype");
}

export async function waylandType(programs: Programs, text: string, signal: AbortSignal): Promise<number> {
  await requireKeyboard(programs);
  // wtype reads its input in the locale's encoding, and a service often has no locale.
  return typeInPieces(text, PIECE_CHARS, signal, (input) =>
    programs.output("wtype", [...SKIP_FIRST_KEY, "-"], { input, env: { LC_ALL: "C.UTF-8" } }),
  );
}

export async function waylandPress(programs: Programs, { modifiers, key }: Chord, signal: AbortSignal): Promise<void> {
  await requireKeyboard(programs);
  signal.throwIfAborted();
  const held = key === undefined ? modifiers.slice(0, -1) : modifiers;
  // wtype's keys have one level, so shift alone would not make a capital.
  const capital = modifiers.includes("shift") && /^\p{Ll}$/u.test(key ?? "") ? key?.toUpperCase() : undefined;
  const keysym = key === undefined ? MODIFIER_KEYSYMS[modifiers.at(-1) ?? "shift"] : keysymOf(capital ?? key);
  const each = (flag: string): string[] => held.flatMap((modifier) => [flag, WTYPE_MODIFIERS[modifier]]);
  await programs.output("wtype", [...SKIP_FIRST_KEY, ...each("-M"), "-k", `0x${keysym.toString(16)}`, ...each("-m")]);
}
