import * as z from "zod";
import type { Button, Gesture } from "../../ports/desktop.js";
import { Failure, messageOf } from "../../ports/failure.js";
import type { Point } from "../../ports/geometry.js";
import type { ToolCall } from "../calls/tool.js";
import { count } from "../common/bytes.js";
import { sleep } from "../common/time.js";
import { reach } from "./aim.js";
import type { Frame } from "./frame.js";
import { formatChord, parseChord } from "./keys.js";
import { nameOf } from "./listing.js";
import { type Listed, refsOf } from "./refs.js";
import type { TreeWatch } from "./tree-changes.js";
import { accessibilityOf } from "./tree-windows.js";
import { desktopFrame } from "./windows.js";

const MAX_TYPED_CHARS = 20_000;
/** The focus is checked before each: a line, as Return may close the window, or 100 characters of one. */
const TYPED_PIECE = /[^\n]{1,100}\n?|\n/gu;
const SAID_NAME_CHARS = 40;

const pair = z.array(z.number()).length(2);

export const stepInput = z.strictObject({
  action: z.enum([
    "mouse_move",
    "left_click",
    "right_click",
    "middle_click",
    "double_click",
    "left_click_drag",
    "type",
    "key",
    "scroll",
    "wait",
  ]),
  coordinate: pair.optional(),
  ref: z.string().optional(),
  to: pair.optional(),
  text: z
    .string()
    .max(
      MAX_TYPED_CHARS,
      `at most ${MAX_TYPED_CHARS} characters are typed at once; paste longer text from the clipboard`,
    )
    .optional(),
  direction: z.enum(["up", "down", "left", "right"]).default("down"),
  amount: z.int().min(1).max(100).default(3),
  ms: z.int().min(0).max(60_000).default(1000),
});

export type Step = z.output<typeof stepInput>;
export const AIMS = ["coordinate", "ref", "to", "text"] as const;
type Aim = (typeof AIMS)[number];

/** What the steps of one call share. */
export interface Scene {
  readonly call: ToolCall<"control">;
  /** The picture whose pixels the coordinates are, if the call names one. */
  readonly frame: Frame | undefined;
  readonly watch: TreeWatch;
  /** Throws unless the call's `window` has the focus. */
  readonly requireFocus: (() => Promise<void>) | undefined;
}

/** What was done. `detail` is for the audit log, where the sentence would give away a typed character. */
export interface Done {
  readonly said: string;
  readonly detail?: string | undefined;
  /** It was not finished. */
  readonly stopped?: boolean | undefined;
}

interface Action {
  /** A ref stands in for a coordinate. */
  readonly needs?: readonly Aim[];
  readonly takes?: readonly Aim[];
  run(scene: Scene, step: Step, target: Listed | undefined): Promise<Done>;
}

/** A key of an on-screen keypad is typed text too, so the log does not name it. */
function doneTo({ ref, control }: Listed, sentence: (what: string) => string): Done {
  const isKey = Array.from(control.shownAs ?? control.name).length === 1;
  const said = sentence(`[${ref}] ${nameOf(control, SAID_NAME_CHARS)}`);
  return { said, detail: isKey ? sentence(`a ${control.role}`) : said };
}

const outOfReach = ({ ref }: Listed): Failure =>
  new Failure(
    `The pointer can't reach [${ref}]: it is covered or scrolled out of sight, or this desktop does not tell where ` +
      "it is. Take a screenshot, and use a coordinate.",
  );

const place = (coordinate: readonly number[] | undefined): string =>
  coordinate ? `[${coordinate.join(", ")}]` : "the pointer";

/** `at` and `to` are in the desktop's units. Each is there if the action needs it. */
const pointing = (
  aims: Pick<Action, "needs" | "takes">,
  sentence: (where: string, step: Step) => string,
  gesture: (points: { at: Point | undefined; to: Point | undefined }, step: Step) => Gesture,
): Action => ({
  ...aims,
  async run({ call, frame: named }, step, target) {
    const middle = target && (await reach(call, target))?.at;
    if (target && !middle) throw outOfReach(target);
    const frame = named ?? (await desktopFrame(call));
    const real = (given?: readonly number[]): Point | undefined =>
      given && frame.realPoint({ x: given[0]!, y: given[1]! });
    const points = { at: middle ?? real(step.coordinate), to: real(step.to) };
    await (await call.ports.desktop()).point(call.permit, gesture(points, step), call.signal);
    return target ? doneTo(target, (what) => sentence(what, step)) : { said: sentence(place(step.coordinate), step) };
  },
});

const click = (verb: string, button: Button, times: number): Action =>
  pointing(
    { takes: ["coordinate", "ref"] },
    (where) => `${verb} at ${where}.`,
    ({ at }) => ({ kind: "click", at, button, count: times }),
  );

/**
 * The pointer comes first where it is sure to hit. A GTK app that opens a dialog for a press through its tree
 * describes nothing more until that dialog closes.
 */
async function leftClick(scene: Scene, step: Step, target: Listed | undefined): Promise<Done> {
  if (!target) return click("Clicked", "left", 1).run(scene, step, target);
  const { call } = scene;
  const { permit, signal } = call;
  const aim = await reach(call, target);
  if (aim?.isSure || !(await (await accessibilityOf(call)).press(permit, target.control.id, signal))) {
    if (!aim) throw outOfReach(target);
    await (await call.ports.desktop()).point(permit, { kind: "click", at: aim.at, button: "left", count: 1 }, signal);
  }
  return doneTo(target, (what) => `Clicked ${what}.`);
}

function typable(given: string): string {
  const typed = given.replace(/\r\n?/g, "\n");
  if (/(?![\n\t])[\p{Cc}\p{Cs}]/u.test(typed))
    throw new Failure(
      "Nothing was typed: text holds a control character, or half of a character. " +
        'Press keys such as Escape with the action "key".',
    );
  return typed;
}

async function setText({ call, requireFocus }: Scene, typed: string, target: Listed): Promise<Done> {
  await requireFocus?.();
  if (!(await (await accessibilityOf(call)).setText(call.permit, target.control.id, typed, call.signal)))
    throw new Failure(`The text of [${target.ref}] can't be set. If it takes keys, click it and type without a ref.`);
  return doneTo(target, (what) => `Set ${what} to ${count(Array.from(typed).length, "character")}.`);
}

async function typeText(scene: Scene, { text: given = "" }: Step, target: Listed | undefined): Promise<Done> {
  const typed = typable(given);
  if (target) return setText(scene, typed, target);
  const { ports, permit, signal } = scene.call;
  const total = Array.from(typed).length;
  let done = 0;
  const stop = (why: unknown): Done => ({
    said: `Typing stopped after ${done} of ${total} characters: ${messageOf(why)}`,
    stopped: true,
  });
  for (const piece of scene.requireFocus ? (typed.match(TYPED_PIECE) ?? []) : [typed]) {
    try {
      await scene.requireFocus?.();
    } catch (error) {
      return stop(error);
    }
    done += await (await ports.desktop()).type(permit, piece, signal);
    if (signal.aborted) break;
  }
  if (done < total) return stop(signal.reason);
  const detail = `Typed ${count(total, "character")}.`;
  // Chromium on Wayland keeps only the low 16 bits of a key's character.
  return {
    detail,
    said:
      total < typed.length ? `${detail} Some apps garble typed emoji; if so, paste them from the clipboard.` : detail,
  };
}

async function pressKey({ call, requireFocus }: Scene, { text: spelled = "" }: Step): Promise<Done> {
  const chord = parseChord(spelled);
  await requireFocus?.();
  await (await call.ports.desktop()).press(call.permit, chord, call.signal);
  const isTyping =
    Array.from(chord.key ?? "").length === 1 && chord.modifiers.every((modifier) => modifier === "shift");
  return { said: `Pressed ${formatChord(chord)}.`, detail: isTyping ? "Pressed a character's key." : undefined };
}

const ACTIONS: Record<Step["action"], Action> = {
  mouse_move: pointing(
    { needs: ["coordinate"], takes: ["ref"] },
    (where) => `Moved the pointer to ${where}.`,
    ({ at }) => ({ kind: "move", at: at! }),
  ),
  left_click: { takes: ["coordinate", "ref"], run: leftClick },
  right_click: click("Right-clicked", "right", 1),
  middle_click: click("Middle-clicked", "middle", 1),
  double_click: click("Double-clicked", "left", 2),
  left_click_drag: pointing(
    { needs: ["coordinate", "to"], takes: ["ref"] },
    (where, { to }) => `Dragged from ${where} to ${place(to)}.`,
    ({ at, to }) => ({ kind: "drag", at: at!, to: to! }),
  ),
  scroll: pointing(
    { takes: ["coordinate", "ref"] },
    (where, { direction, amount }) => `Scrolled ${direction} by ${amount} at ${where}.`,
    ({ at }, { direction, amount }) => ({ kind: "scroll", at, direction, amount }),
  ),
  type: { needs: ["text"], takes: ["ref"], run: typeText },
  key: { needs: ["text"], run: pressKey },
  wait: {
    async run({ call: { ports, signal } }, { ms }) {
      await sleep(ports.clock, ms, signal);
      signal.throwIfAborted();
      return { said: `Waited ${ms} ms.` };
    },
  },
};

/** An aim that was silently ignored would type in the wrong place, or click without the modifier that was meant. */
export function checkStep(call: ToolCall, step: Step): void {
  const { action, ref, text } = step;
  const { needs = [], takes = [] } = ACTIONS[action];
  // With a ref, an empty text clears the field.
  const isMet = { coordinate: Boolean(ref), text: Boolean(ref) && text === "", ref: false, to: false };
  for (const aim of AIMS) {
    if (!step[aim] && !isMet[aim] && needs.includes(aim))
      throw new Failure(`Nothing was done: ${action} needs ${needs.join(" and ")}.`);
    if (step[aim] && ![...needs, ...takes].includes(aim))
      throw new Failure(`Nothing was done: ${action} does not use ${aim}. Leave it out, or give a list of actions.`);
  }
  if (ref && step.coordinate) throw new Failure("Nothing was done: give ref or coordinate, not both.");
  if (ref) refsOf(call).find(ref);
  if (action === "type") typable(text ?? "");
  if (action === "key") parseChord(text ?? "");
}

export async function runStep(scene: Scene, step: Step): Promise<Done> {
  const target = step.ref ? refsOf(scene.call).find(step.ref) : undefined;
  if (target) await scene.watch.check(scene.call, target);
  return ACTIONS[step.action].run(scene, step, target);
}
