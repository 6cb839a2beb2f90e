import { Failure } from "./failure.js";
import type { Point, Rect, Size } from "./geometry.js";
import type { Chord } from "./keys.js";
import type { PathPermit, Permit } from "./permit.js";

/** Two whole sentences. */
export interface Problem {
  readonly cause: string;
  readonly fix: string;
}

/** This desktop can't do what was asked until its owner changes something. */
export class Unavailable extends Failure {
  readonly problem: Problem;

  constructor(cause: string, fix: string) {
    super(`${cause} ${fix}`);
    this.problem = { cause, fix };
  }
}

export interface Layout {
  /**
   * Around all monitors, in the desktop's own units. A monitor left of or above the primary makes its corner negative.
   */
  readonly bounds: Rect;
  /** The size of a capture of those bounds. */
  readonly pixels: Size;
}

/** In the desktop's own units. */
export interface Monitor extends Rect {
  readonly primary: boolean;
}

export interface DesktopWindow {
  readonly id: string;
  readonly app: string;
  readonly title: string;
  readonly pid?: number | undefined;
  readonly bounds: Rect;
  readonly focused: boolean;
  /** False when it is minimised or on another workspace. It may still be covered. */
  readonly shown: boolean;
}

export type Button = "left" | "middle" | "right";
export type Direction = "up" | "down" | "left" | "right";

/** Points are in the desktop's units and may have fractions. Without `at`, the pointer stays where it is. */
export type Gesture =
  | { readonly kind: "move"; readonly at: Point }
  | { readonly kind: "click"; readonly at: Point | undefined; readonly button: Button; readonly count: number }
  | { readonly kind: "drag"; readonly at: Point; readonly to: Point }
  | { readonly kind: "scroll"; readonly at: Point | undefined; readonly direction: Direction; readonly amount: number };

/** Every method has a deadline and rejects with a `Failure`. However input ends, it leaves no key or button held. */
export interface DesktopPort {
  layout(permit: Permit<"screen" | "control">): Promise<Layout>;
  monitors?(permit: Permit<"screen">): Promise<readonly Monitor[]>;
  windows(permit: Permit<"screen" | "control">): Promise<readonly DesktopWindow[]>;
  /** Asks for the focus to go to a listed window. The desktop may take a moment, or decline. */
  focus(permit: Permit<"control">, id: string): Promise<void>;
  /** The process whose window is in front at that point, where the desktop tells. */
  processAt?(permit: Permit<"control">, at: Point): Promise<number | undefined>;
  point(permit: Permit<"control">, gesture: Gesture, signal: AbortSignal): Promise<void>;
  press(permit: Permit<"control">, chord: Chord, signal: AbortSignal): Promise<void>;
  /**
   * The only control characters are line feed and tab. Resolves with how many characters were typed:
   * fewer than all if the signal fired.
   */
  type(permit: Permit<"control">, text: string, signal: AbortSignal): Promise<number>;
  /** Empty when the clipboard holds no text. */
  readClipboard(permit: Permit<"screen">): Promise<string>;
  writeClipboard(permit: Permit<"control">, text: string): Promise<void>;
  /** What these three start is the user's, and outlives the agent. False when no app has that name. */
  openApp(permit: Permit<"unconfinedShell">, name: string): Promise<boolean>;
  openUrl(permit: Permit<"unconfinedShell">, url: string): Promise<void>;
  openFile(permit: PathPermit<"read", "unconfinedShell">): Promise<void>;
  /** What would keep the rest from working, found without moving anything. */
  problems(): Promise<readonly Problem[]>;
}
