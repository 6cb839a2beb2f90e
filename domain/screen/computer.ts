import * as z from "zod";
import type { Button, Gesture } from "../../ports/desktop.js";
import { Failure, messageOf, orRefused, Refused } from "../../ports/failure.js";
import type { Point } from "../../ports/geometry.js";
import { type Answer, text, type ToolCall } from "../calls/tool.js";
import { count } from "../common/bytes.js";
import { sleep } from "../common/time.js";
import { formatChord, parseChord } from "./keys.js";
import { wholeScreen } from "./screenshot.js";
import { inInputQueue } from "./input-queue.js";
import { desktopFrame } from "./windows.js";

const MAX_TYPED_CHARS = 20_000;
/** For the app to draw what the input did. */
export const SETTLE_MS = 300;

const pair = z.array(z.number()).length(2);

export const computerInput = z.strictObject({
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
  screenshot: z.boolean().default(true),
});

type Args = z.output<typeof computerInput>;
type Aim = "coordinate" | "to" | "text";

/** What was done. `detail` is for the audit log, where the sentence would give away a typed character. */
interface Done {
  readonly said: string;
  readonly detail?: string;
  readonly ended?: boolean;
}

interface Action {
  readonly needs?: readonly Aim[];
  readonly takes?: readonly Aim[];
  run(call: ToolCall<"control">, args: Args): Promise<Done>;
}

const place = (coordinate: readonly number[] | undefined): string =>
  coordinate ? `[${coordinate.join(", ")}]` : "the pointer";

async function point(
  call: ToolCall<"control">,
  said: string,
  gesture: (real: (pair?: readonly number[]) => Point) => Gesture,
): Promise<Done> {
  const frame = await desktopFrame(call);
  const real = ([x = 0, y = 0]: readonly number[] = []): Point => frame.realPoint({ x, y });
  await (await call.ports.desktop()).point(call.permit, gesture(real), call.signal);
  return { said };
}

const click = (verb: string, button: Button, times: number): Action => ({
  takes: ["coordinate"],
  run: (call, { coordinate }) =>
    point(call, `${verb} at ${place(coordinate)}.`, (real) => ({
      kind: "click",
      at: coordinate && real(coordinate),
      button,
      count: times,
    })),
});

async function typeText({ ports, permit, signal }: ToolCall<"control">, { text: given = "" }: Args): Promise<Done> {
  const typed = given.replace(/\r\n?/g, "\n");
  if (/(?![\n\t])[\p{Cc}\p{Cs}]/u.test(typed))
    throw new Failure(
      "Nothing was typed: text holds a control character, or half of a character. " +
        'Press keys such as Escape with the action "key".',
    );
  const total = Array.from(typed).length;
  const done = await (await ports.desktop()).type(permit, typed, signal);
  if (done < total)
    return { said: `Typing stopped after ${done} of ${total} characters: ${messageOf(signal.reason)}`, ended: true };
  const detail = `Typed ${count(total, "character")}.`;
  // Chromium on Wayland keeps only the low 16 bits of a key's character.
  return {
    detail,
    said:
      total < typed.length ? `${detail} Some apps garble typed emoji; if so, paste them from the clipboard.` : detail,
  };
}

async function pressKey({ ports, permit, signal }: ToolCall<"control">, { text: spelled = "" }: Args): Promise<Done> {
  const chord = parseChord(spelled);
  await (await ports.desktop()).press(permit, chord, signal);
  const isTyping =
    Array.from(chord.key ?? "").length === 1 && chord.modifiers.every((modifier) => modifier === "shift");
  return { said: `Pressed ${formatChord(chord)}.`, detail: isTyping ? "Pressed a character's key." : undefined };
}

const ACTIONS: Record<Args["action"], Action> = {
  mouse_move: {
    needs: ["coordinate"],
    run: (call, { coordinate }) =>
      point(call, `Moved the pointer to ${place(coordinate)}.`, (real) => ({ kind: "move", at: real(coordinate) })),
  },
  left_click: click("Clicked", "left", 1),
  right_click: click("Right-clicked", "right", 1),
  middle_click: click("Middle-clicked", "middle", 1),
  double_click: click("Double-clicked", "left", 2),
  left_click_drag: {
    needs: ["coordinate", "to"],
    run: (call, { coordinate, to }) =>
      point(call, `Dragged from ${place(coordinate)} to ${place(to)}.`, (real) => ({
        kind: "drag",
        at: real(coordinate),
        to: real(to),
      })),
  },
  scroll: {
    takes: ["coordinate"],
    run: (call, { coordinate, direction, amount }) =>
      point(call, `Scrolled ${direction} by ${amount} at ${place(coordinate)}.`, (real) => ({
        kind: "scroll",
        at: coordinate && real(coordinate),
        direction,
        amount,
      })),
  },
  type: { needs: ["text"], run: typeText },
  key: { needs: ["text"], run: pressKey },
  wait: {
    async run({ ports, signal }, { ms }) {
      await sleep(ports.clock, ms, signal);
      signal.throwIfAborted();
      return { said: `Waited ${ms} ms.` };
    },
  },
};

/** An aim that was silently ignored would type in the wrong place, or click without the modifier that was meant. */
function checkAims(args: Args, { needs = [], takes = [] }: Action): void {
  for (const aim of ["coordinate", "to", "text"] as const) {
    const given = args[aim] !== undefined && args[aim] !== "";
    if (!given && needs.includes(aim))
      throw new Failure(`Nothing was done: ${args.action} needs ${needs.join(" and ")}.`);
    if (given && ![...needs, ...takes].includes(aim))
      throw new Failure(
        `Nothing was done: ${args.action} does not use ${aim}. Leave it out, and make one call for each action.`,
      );
  }
}

async function actAndLook(call: ToolCall<"control">, args: Args, action: Action): Promise<Answer> {
  const { said, detail = said, ended } = await action.run(call, args);
  const answer = { content: [text(said)], detail, ended };
  if (ended || !args.screenshot) return answer;
  const seeing = await orRefused(call.authorize({ switches: ["screen"], paths: {} }));
  if (seeing instanceof Refused) return answer;
  try {
    if (args.action !== "wait") await sleep(call.ports.clock, SETTLE_MS, call.signal);
    call.signal.throwIfAborted();
    const shot = await wholeScreen(call, seeing.permit);
    call.signal.throwIfAborted();
    return { ...answer, content: [...answer.content, ...shot] };
  } catch (error) {
    // The action did happen, and an error would invite the model to repeat it.
    return {
      ...answer,
      content: [
        ...answer.content,
        text(`There is no screenshot of the result: ${messageOf(call.signal.reason ?? error)}`),
      ],
    };
  }
}

export function computer(call: ToolCall<"control">, args: Args): Promise<Answer> {
  const action = ACTIONS[args.action];
  checkAims(args, action);
  return args.action === "wait"
    ? actAndLook(call, args, action)
    : inInputQueue(call, () => actAndLook(call, args, action));
}
