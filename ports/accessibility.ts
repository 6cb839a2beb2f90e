import { Failure } from "./failure.js";
import type { Rect } from "./geometry.js";
import type { Permit } from "./permit.js";

/** A window as its app describes it. Ids are opaque, and mean nothing to `DesktopPort`. */
export interface TreeWindow {
  readonly id: string;
  readonly app: string;
  readonly pid: number | undefined;
  readonly title: string;
  readonly focused: boolean;
}

export interface TreeWindows {
  readonly windows: readonly TreeWindow[];
  /** The process of each app that did not answer in time. */
  readonly silent: readonly (number | undefined)[];
}

export interface Control {
  readonly id: string;
  /** As a browser would call it, such as "button" or "textbox". Plain words are "text". */
  readonly role: string;
  readonly name: string;
  /** Its name, or without one the words inside it. Only `read` gives it. */
  readonly shownAs?: string;
  /** Never a password. */
  readonly value?: string | undefined;
  readonly states: readonly string[];
}

export interface Tree {
  readonly title: string;
  /** What the window shows, in reading order. */
  readonly controls: readonly Control[];
  /** Why some are missing: the app was too slow, there were too many, or a long list was read only where it shows. */
  readonly cuts: readonly ("time" | "size" | "list")[];
}

/** The accessibility tree. Every method has a deadline and rejects with a `Failure`. */
export interface AccessibilityPort {
  /** With `beside`, only those of that window's app. */
  windows(permit: Permit<"screen" | "control">, signal: AbortSignal, beside?: string): Promise<TreeWindows>;
  /** Undefined once the window has closed. */
  read(permit: Permit<"screen" | "control">, window: string, signal: AbortSignal): Promise<Tree | undefined>;
  /** Undefined once the control is gone or hidden. */
  inspect(permit: Permit<"control">, control: string, signal: AbortSignal): Promise<Control | undefined>;
  /**
   * Where the app believes that a control or a window is. On Wayland that is relative to the window.
   * Undefined when its middle is scrolled out of sight.
   */
  bounds(permit: Permit<"control">, id: string, signal: AbortSignal): Promise<Rect | undefined>;
  /** Does what a click would. False, with nothing done, if the app offers no way. */
  press(permit: Permit<"control">, control: string, signal: AbortSignal): Promise<boolean>;
  /** Replaces its text and gives it the caret. False, with nothing done, if it takes none. */
  setText(permit: Permit<"control">, control: string, text: string, signal: AbortSignal): Promise<boolean>;
}

/** For a system without an adapter. */
export function noAccessibility(): Promise<never> {
  return Promise.reject(new Failure("The controls of a window can be read only on Linux. Use screenshot instead."));
}
