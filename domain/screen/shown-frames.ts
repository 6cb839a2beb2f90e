import { Failure } from "../../ports/failure.js";
import type { Rect, Size } from "../../ports/geometry.js";
import type { ToolCall } from "../calls/tool.js";
import { quote } from "../common/text.js";
import { Frame, sizeText } from "./frame.js";
import { desktopFrame } from "./windows.js";

const MAX_FRAMES = 50;

interface Shown {
  /** The size of the full screenshot at the time. */
  readonly full: Size;
  /** What the picture shows of that. */
  readonly region: Rect;
  readonly picture: Size;
}

const createFrames = (): Map<string, Shown> => new Map();

/** What to add to a picture's caption. Only a newer sandbox teaches its models to name the picture that they aim in. */
export function frameNote(call: ToolCall, { width, height }: Size, crop?: Omit<Shown, "picture">): string {
  if (!call.isNewerSandbox) return "";
  const frames = call.perLink(createFrames);
  const picture = { width, height };
  frames.set(call.id, { full: picture, region: { x: 0, y: 0, ...picture }, ...crop, picture });
  const [oldest = ""] = frames.keys();
  if (frames.size > MAX_FRAMES) frames.delete(oldest);
  return crop ? ` Or give frame "${call.id}", and its own pixels.` : ` (frame "${call.id}")`;
}

/** The picture of an action's result outdates those before it. */
export const forgetFrames = (call: ToolCall): void => call.perLink(createFrames).clear();

/** Converts the pixels of the picture that has this name. */
export async function frameNamed(call: ToolCall<"control">, typed: string): Promise<Frame> {
  const shown = call.perLink(createFrames).get(typed.trim());
  const desktop = shown && (await desktopFrame(call));
  if (!desktop || sizeText(desktop.sent) !== sizeText(shown.full))
    throw new Failure(
      `Nothing was done: frame ${quote(typed)} is not a current screenshot. Take a new one, and give the frame that ` +
        "it names; without frame, coordinates are pixels of the full screenshot.",
    );
  return new Frame(desktop.realRect(shown.region), shown.picture, "that frame");
}
