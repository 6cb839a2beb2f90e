import type { AccessibilityPort } from "./accessibility.js";
import type { DesktopPort, Problem } from "./desktop.js";
import type { Rect, Size } from "./geometry.js";
import type { Lazy } from "./lazy.js";
import type { Permit } from "./permit.js";

export interface Picture extends Size {
  readonly bytes: Uint8Array;
  readonly mimeType: string;
}

/** The screen at one moment, in its own pixels. */
export interface Capture extends Size {
  /** All of it, or a part, at that area's `fittedSize`. */
  render(part?: Rect): Promise<Picture>;
  /** The same for two captures of the same pixels. Left out where another capture would disturb the owner. */
  fingerprint?(): string;
}

export interface ScreenPort {
  /** Leaves no file behind. Rejects with a `Failure` that names the fix. */
  capture(permit: Permit<"screen">, signal: AbortSignal): Promise<Capture>;
  /** What would keep `capture` from working, found without capturing. */
  problems(): Promise<readonly Problem[]>;
}

export interface ScreenPorts {
  /** The kind of graphical session, such as "X11", or undefined when there is none. */
  readonly graphicalSession: () => Promise<string | undefined>;
  readonly screen: Lazy<ScreenPort>;
  readonly desktop: Lazy<DesktopPort>;
  /** Without it, `read_window` points to `screenshot`. */
  readonly accessibility?: Lazy<AccessibilityPort>;
}
