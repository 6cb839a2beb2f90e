import type { Download, Shot, ShotRequest, ShownPdf, Uploading } from "./browser-files.js";
import type { Lazy } from "./lazy.js";
import type { PathPermit, Permit } from "./permit.js";
import type { Chord } from "./keys.js";

/** Everything in it but `id` comes from the page, and is untrusted. */
export interface PageElement {
  /** Names one node of one document. No other node of this browser ever has it. */
  readonly id: string;
  readonly role: string;
  /** The accessible name. */
  readonly name: string;
  /** What a field holds. A password arrives as `MASKED`. */
  readonly value?: string;
  /** Such as "checked" or "disabled". */
  readonly states: readonly string[];
  /** The labels of a `<select>`. */
  readonly options?: readonly string[];
  /** The words beside a control whose name is missing, or shared with another. */
  readonly near?: string;
  /** Attributes that tell such a control apart, as in `id=save`. */
  readonly markup?: string;
}

export const MASKED = "••••••";

/** An element as it was listed. It is acted on only while all three still hold. */
export type ListedElement = Pick<PageElement, "id" | "role" | "name">;

export interface PageView<Content> {
  readonly title: string;
  readonly url: string;
  readonly content: Content;
}

export interface BrowserTab {
  /** Counted from 0, and never given to another tab of this browser. */
  readonly id: number;
  readonly title: string;
  readonly url: string;
  readonly current: boolean;
}

/** A console message or a request. Its texts come from the page, and are untrusted. */
export interface LogEntry {
  readonly kind: "console" | "network";
  /** A message's level, which is "uncaught" for an exception, or a request's method. */
  readonly label: string;
  /** The message, or the request's status or why it has none. */
  readonly text: string;
  readonly isError: boolean;
  /** The script that wrote the message, or what was requested. */
  readonly url?: string;
  readonly line?: number;
}

export const SCROLLS = ["down", "up", "bottom", "top"] as const;
export type Scroll = (typeof SCROLLS)[number];

export interface FieldInput {
  readonly text: string;
  readonly submit: boolean;
  /** It ends a whole form, so `submit` sends that even from a field where Return does not. */
  readonly endsForm?: boolean;
}

/** What an action answers with is read under the action's own switch. */
export type PagePermit = Permit<"screen" | "control" | "shell" | "unconfinedShell">;

/** Something that happened which the page itself does not show. */
export type BrowserEvent =
  | {
      readonly kind: "dialog";
      readonly type: "alert" | "confirm" | "prompt" | "beforeunload";
      readonly message: string;
      readonly accepted: boolean;
    }
  | { readonly kind: "not-submitted" }
  | { readonly kind: "download"; readonly name: string }
  | { readonly kind: "not-a-file"; readonly path: string }
  | { readonly kind: "scroll-end" }
  | { readonly kind: "status"; readonly code: number }
  | { readonly kind: "file-picker" | "new-tab" | "still-loading" | "load-stopped" | "value-differs" | "frame-unread" };

/** What the domain decides for a running browser. */
export interface BrowserRules {
  /** Asked before a local file loads, whichever page, frame or tab wants it. */
  mayLoad(url: string): Promise<{ readonly path: string } | undefined>;
  /** Whether a document at this address may be read or acted on. */
  mayShow(url: string): boolean;
  onEvent(event: BrowserEvent): void;
}

export interface BrowserAction {
  /** Once it fires, no further input is sent. */
  readonly signal: AbortSignal;
  /** Accept a `confirm()` or `prompt()` that the action brings up. They are dismissed otherwise. */
  readonly accept?: boolean;
  readonly promptText?: string;
}

/**
 * One running browser, for one caller at a time.
 * Actions resolve once the page has settled, and reject with a `Failure`.
 */
export interface Browser {
  readonly headless: boolean;
  /** Resolves once its process is gone, whoever ended it. */
  readonly closed: Promise<void>;
  open(permit: Permit<"shell" | "unconfinedShell">, url: string, action: BrowserAction): Promise<void>;
  /** Opening a page and acting on it answer with the listing, so their switches cover it too. */
  elements(
    permit: Permit<"screen" | "control" | "shell" | "unconfinedShell">,
    signal: AbortSignal,
  ): Promise<PageView<readonly PageElement[]>>;
  text(permit: Permit<"screen">, signal: AbortSignal): Promise<PageView<string>>;
  click(permit: Permit<"control">, element: ListedElement, action: BrowserAction): Promise<void>;
  fill(permit: Permit<"control">, element: ListedElement, input: FieldInput, action: BrowserAction): Promise<void>;
  press(permit: Permit<"control">, chord: Chord, action: BrowserAction): Promise<void>;
  tabs(permit: Permit<"screen">, signal: AbortSignal): Promise<readonly BrowserTab[]>;
  select(permit: Permit<"control">, tab: number, signal: AbortSignal): Promise<void>;
  /** The same as `text`, for telling what an action changed. */
  shownText?(permit: PagePermit, signal: AbortSignal): Promise<PageView<string>>;
  /** The current tab's latest entries, oldest first. An entry is the same object each time. */
  log?(permit: PagePermit, signal: AbortSignal): Promise<readonly LogEntry[]>;
  /** Moves the pointer over an element, or over the one place that shows this text. */
  hover?(permit: Permit<"control">, target: ListedElement | string, action: BrowserAction): Promise<void>;
  /** Scrolls what the element is in, or else the page. */
  scroll?(
    permit: Permit<"control">,
    to: Scroll,
    within: ListedElement | undefined,
    action: BrowserAction,
  ): Promise<void>;
  /** Makes a blank tab the current one. */
  addTab?(permit: Permit<"shell" | "unconfinedShell">, signal: AbortSignal): Promise<void>;
  /** The last tab is replaced by a blank one. */
  closeTab?(permit: Permit<"control">, tab: number, signal: AbortSignal): Promise<void>;
  /** What its confinement has to say, and has not said yet. Never rejects. */
  notes?(): Promise<readonly string[]>;
  screenshot?(
    permit: Permit<"screen">,
    request: ShotRequest<ListedElement>,
    signal: AbortSignal,
  ): Promise<PageView<Shot>>;
  /** Gives files to a file field, or to the one whose picker a click on the element opens. */
  upload?(permit: Permit<"control">, element: ListedElement, input: Uploading, action: BrowserAction): Promise<void>;
  /** Those that have not been discarded, oldest first. */
  downloads?(): readonly Download[];
  /** Undefined unless the current tab shows a PDF. */
  pdf?(permit: Permit<"screen">, maxBytes: number, signal: AbortSignal): Promise<PageView<ShownPdf> | undefined>;
  /** Lets the browser save its profile, and ends it by force if it takes too long. Never rejects. */
  close(): Promise<void>;
}

export interface BrowserPort {
  /** Starts a browser on the profile of the permit's link. */
  launch(permit: Permit<"unconfinedShell">, rules: BrowserRules, signal: AbortSignal): Promise<Browser>;
  /**
   * Starts one inside the permit's confinement, on a profile that `launch` never uses. It rejects rather than run one
   * outside. Without this method, the browser is refused while commands are confined.
   */
  launchConfined?(permit: PathPermit<"run", "shell">, rules: BrowserRules, signal: AbortSignal): Promise<Browser>;
}

export interface BrowserPorts {
  readonly browser: Lazy<BrowserPort>;
}

/** Refusals that every adapter words alike. */
export const BROWSER_FAULTS = {
  gone:
    "That ref is stale: its element is no longer in the current tab. Nothing was done. " +
    "Call browser_snapshot for fresh refs.",
  changed:
    "That ref is stale: its element is now hidden or shows something else. Nothing was done. " +
    "Call browser_snapshot for fresh refs.",
  disabled: "That element is disabled. Nothing was done.",
  notAField: "That element takes no text. Fill a text field or a list, or use browser_click.",
  internal:
    "The current tab shows one of the browser's own pages, which these tools leave alone. " +
    "Use browser_open, or select another tab.",
  noSuchTab: "There is no tab with that number. Call browser_tabs to list them.",
  closed: "The browser has closed. Call browser_open to start it again.",
} as const;
