import { setTimeout as sleep } from "node:timers/promises";
import { Failure } from "../../../ports/failure.js";
import type { Chord } from "../../../ports/keys.js";
import { typeInPieces } from "../common/input.js";
import { words } from "../common/display-socket.js";
import { keysymOf, MODIFIER_KEYSYMS } from "../common/keysyms.js";
import { halves, request, type X11 } from "./connection.js";
import { type FakeInput, fakeInput } from "./pointer.js";

const CHANGE_KEYBOARD_MAPPING = 100;
const GET_KEYBOARD_MAPPING = 101;
const XKB = { use: 0, getState: 4, setLocks: 5, coreKeyboard: 0x100 };
const CAPS_LOCK = 2;
const KEY_GAP_MS = 3;
/** An app looks a key up when it gets round to the event, so a borrowed key keeps its meaning for a while. */
const LOOKUP_GRACE_MS = 400;

interface Key {
  readonly code: number;
  readonly shifted: boolean;
}

/** The first layout's keys by keysym, and the keycodes that mean nothing. */
async function readKeymap(x11: X11): Promise<{ keys: Map<number, Key>; unused: number[] }> {
  const codes = Array.from({ length: x11.lastKeycode - x11.firstKeycode + 1 }, (_, index) => x11.firstKeycode + index);
  const reply = await x11.ask(GET_KEYBOARD_MAPPING, 0, words(x11.firstKeycode | (codes.length << 8)));
  const rowBytes = reply.readUInt8(1) * 4;
  const row = (code: number): Buffer => reply.subarray(32 + (code - x11.firstKeycode) * rowBytes).subarray(0, rowBytes);
  const keys = new Map<number, Key>();
  for (const code of codes) {
    for (const shifted of [false, true]) {
      const keysym = row(code).readUInt32LE(shifted ? 4 : 0);
      if (!keys.has(keysym)) keys.set(keysym, { code, shifted });
    }
  }
  // Toolkits take the lowest keycode for "no key".
  return { keys, unused: codes.slice(1).filter((code) => row(code).every((byte) => byte === 0)) };
}

/** Presses keys by what they mean. What the layout lacks is put on unused keycodes for the time being. */
class Keyboard {
  readonly #x11: X11;
  readonly #fake: FakeInput;
  readonly #keys: ReadonlyMap<number, Key>;
  readonly #unused: readonly number[];
  readonly #borrowed = new Map<number, Key>();

  constructor(x11: X11, fake: FakeInput, { keys, unused }: Awaited<ReturnType<typeof readKeymap>>) {
    this.#x11 = x11;
    this.#fake = fake;
    this.#keys = keys;
    this.#unused = unused;
  }

  /** Presses the keys in order and releases them in reverse. */
  async strike(keysyms: readonly number[]): Promise<void> {
    const codes = new Set<number>();
    for (const keysym of keysyms) {
      const { code, shifted } = await this.#keyFor(keysym);
      if (shifted) codes.add((await this.#keyFor(MODIFIER_KEYSYMS.shift)).code);
      codes.add(code);
    }
    await this.#x11.tell(
      ...[...codes].map((code) => this.#fake("keyDown", code)),
      ...[...codes].reverse().map((code) => this.#fake("keyUp", code)),
    );
  }

  async returnBorrowed(): Promise<void> {
    if (this.#borrowed.size === 0) return;
    await sleep(LOOKUP_GRACE_MS);
    await this.#x11.tell(...[...this.#borrowed.values()].map(({ code }) => mapKey(code, 0)));
    this.#borrowed.clear();
  }

  async #keyFor(keysym: number): Promise<Key> {
    const known = this.#keys.get(keysym) ?? this.#borrowed.get(keysym);
    if (known) return known;
    if (this.#borrowed.size === this.#unused.length) await this.returnBorrowed();
    const code = this.#unused[this.#borrowed.size];
    if (code === undefined)
      throw new Failure(
        "Typing stopped at a character that the keyboard layout lacks and has no room for. " +
          "Paste the text from the clipboard instead.",
      );
    const key = { code, shifted: false };
    this.#borrowed.set(keysym, key);
    await this.#x11.tell(mapKey(code, keysym));
    return key;
  }
}

/** On both levels, or the server would make a capital the shifted form of its small letter. */
const mapKey = (code: number, keysym: number): Buffer =>
  request(CHANGE_KEYBOARD_MAPPING, 1, words(code | (2 << 8), keysym, keysym));

/** Runs a task in the first layout with Caps Lock off, and then puts both back. */
async function withKeyboard<T>(
  x11: X11,
  restoreCapsLock: boolean,
  task: (keyboard: Keyboard) => Promise<T>,
): Promise<T> {
  const fake = await fakeInput(x11);
  const xkb = await x11.extension("XKEYBOARD");
  await x11.ask(xkb, XKB.use, words(halves(1, 0)));
  const state = await x11.ask(xkb, XKB.getState, words(XKB.coreKeyboard));
  const affected = restoreCapsLock ? CAPS_LOCK : 0;
  const setLocks = (modifiers: number, layout: number): Buffer =>
    request(
      xkb,
      XKB.setLocks,
      words(halves(XKB.coreKeyboard, affected | ((modifiers & affected) << 8)), 1 | (layout << 8), 0),
    );
  // The server shows the keymap of the device that was used last, and XTEST's may differ from the real keyboard's.
  await x11.tell(fake("keyDown", x11.firstKeycode), fake("keyUp", x11.firstKeycode), setLocks(0, 0));
  const keyboard = new Keyboard(x11, fake, await readKeymap(x11));
  try {
    return await task(keyboard);
  } finally {
    await x11.tell(setLocks(state.readUInt8(11), state.readUInt8(13)));
    await keyboard.returnBorrowed();
  }
}

export function x11Type(x11: X11, text: string, signal: AbortSignal): Promise<number> {
  return withKeyboard(x11, true, (keyboard) =>
    typeInPieces(text, 1, signal, async (character) => {
      await keyboard.strike([keysymOf(character)]);
      await sleep(KEY_GAP_MS);
    }),
  );
}

export function x11Press(x11: X11, { modifiers, key }: Chord, signal: AbortSignal): Promise<void> {
  return withKeyboard(x11, key !== "Caps_Lock", (keyboard) => {
    signal.throwIfAborted();
    return keyboard.strike([
      ...modifiers.map((modifier) => MODIFIER_KEYSYMS[modifier]),
      ...(key === undefined ? [] : [keysymOf(key)]),
    ]);
  });
}
