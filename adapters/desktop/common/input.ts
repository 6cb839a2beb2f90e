import { setTimeout as sleep } from "node:timers/promises";
import type { Button, Direction, Gesture } from "../../../ports/desktop.js";
import type { Point } from "../../../ports/geometry.js";

export interface PointerDevice {
  move(to: Point): Promise<void>;
  button(button: Button, down: boolean): Promise<void>;
  /** One notch of the wheel. */
  wheel(direction: Direction): Promise<void>;
}

/** Apps notice a hover, or the start of a drag, only if the pointer takes a moment. */
const STEP_MS = 20;
const DRAG_STEPS = 10;

/** Plays a gesture step by step. It stops between steps when the signal fires, and always lets go of the button. */
export async function playGesture(device: PointerDevice, gesture: Gesture, signal: AbortSignal): Promise<void> {
  const step = async (action: () => Promise<void>): Promise<void> => {
    signal.throwIfAborted();
    await action();
    await sleep(STEP_MS);
  };
  const holding = async (button: Button, meanwhile?: () => Promise<void>): Promise<void> => {
    signal.throwIfAborted();
    try {
      await step(() => device.button(button, true));
      await meanwhile?.();
    } finally {
      await device.button(button, false);
    }
  };

  const { at } = gesture;
  if (at) await step(() => device.move(at));
  if (gesture.kind === "click") {
    for (let click = 0; click < gesture.count; click++) await holding(gesture.button);
  } else if (gesture.kind === "scroll") {
    for (let notch = 0; notch < gesture.amount; notch++) await step(() => device.wheel(gesture.direction));
  } else if (gesture.kind === "drag") {
    const { at: from, to } = gesture;
    await holding("left", async () => {
      for (let left = DRAG_STEPS - 1; left >= 0; left--)
        await step(() =>
          device.move({
            x: to.x + ((from.x - to.x) * left) / DRAG_STEPS,
            y: to.y + ((from.y - to.y) * left) / DRAG_STEPS,
          }),
        );
    });
  }
}

/**
 * Types whole characters a piece at a time, so that a stop waits for one piece at most.
 * Resolves with how many were typed.
 */
export async function typeInPieces(
  text: string,
  size: number,
  signal: AbortSignal,
  typePiece: (piece: string) => Promise<unknown>,
): Promise<number> {
  const characters = Array.from(text);
  for (let typed = 0; typed < characters.length; typed += size) {
    if (signal.aborted) return typed;
    await typePiece(characters.slice(typed, typed + size).join(""));
  }
  return characters.length;
}
