import type { Browser, LogEntry, PageElement, PageView } from "../../ports/browser.js";
import { Failure } from "../../ports/failure.js";
import type { ToolCall } from "../calls/tool.js";
import { sleep } from "../common/time.js";
import { siteOf } from "./address.js";
import { describeErrors, describeNewText, wordsOf } from "./effects.js";
import type { BrowserTask, Memory, Report } from "./link-browser.js";
import { listElements, type ListingPart } from "./wording.js";

export type PageCall = ToolCall<"screen" | "control" | "shell">;

const WAIT_MS = 15_000;
const LOOK_EVERY_MS = 250;

export interface Wanted extends ListingPart {
  readonly waitFor?: string;
  /** What it leaves, which may be stuck and so is not read. All of a newly opened page's text is new. */
  readonly leaves?: "page" | "tab";
  /** It brings elements into the page, so a long listing shows the part where they start. */
  readonly reveals?: boolean;
}

interface Seen {
  readonly view: PageView<readonly PageElement[]>;
  readonly text: string | undefined;
}

const unlessFailed = <T>(work: Promise<T> | undefined): Promise<T | undefined> =>
  Promise.resolve(work).catch((error: unknown) => {
    if (error instanceof Failure) return undefined;
    throw error;
  });

const plain = (text: string): string => text.replace(/\s+/g, " ").trim().toLowerCase();

/** Asking the gate for `screen` would make it a term of the call, and of the browser that the call starts. */
export async function maySee(call: PageCall): Promise<boolean> {
  if (call.permit.granted.includes("screen")) return true;
  const { switches, limits } = await call.effectiveGrant();
  return switches.screen === "on" && !limits.ask?.includes("screen");
}

/** One call's view of the current tab. The listing comes with any switch, but text and logs only with `screen`. */
class Watch {
  readonly #call: PageCall;
  readonly #browser: Browser;
  readonly #memory: Memory;
  #textBefore: string | undefined;
  #earlierErrors: readonly LogEntry[] = [];

  constructor(call: PageCall, browser: Browser, memory: Memory) {
    this.#call = call;
    this.#browser = browser;
    this.#memory = memory;
  }

  async beforeAction({ leaves }: Wanted): Promise<void> {
    if (leaves === "tab") return;
    this.#textBefore = leaves ? "" : await this.#text();
    this.#earlierErrors = await this.#untoldErrors();
  }

  async report(wanted: Wanted): Promise<Report> {
    const { refs, passwords, told } = this.#memory;
    const { hide } = passwords;
    const { view, text, missed } = await this.#waitFor(plain(wanted.waitFor ?? ""));
    const fresh = view.content.filter((element) => !refs.has(element));
    const near = (wanted.reveals ? fresh[0]?.id : undefined) ?? wanted.near;
    const lines = [listElements(view, refs, { ...wanted, near }, hide)];
    if (text !== undefined && this.#textBefore !== undefined) {
      const listed = fresh.filter((element) => refs.has(element)).flatMap(wordsOf);
      const values = view.content.flatMap(({ role, value }) => (role === "textbox" && value) || []);
      lines.push(...describeNewText(this.#textBefore, text, [...listed, ...values], hide));
    }
    const untold = await this.#untoldErrors();
    for (const entry of untold) told.add(entry);
    const caused = untold.filter((entry) => !this.#earlierErrors.includes(entry));
    // A note already gives the status of the page itself.
    const errors = caused.filter(
      ({ kind, label, url }) => !(kind === "network" && label === "GET" && url === view.url),
    );
    lines.push(...describeErrors(errors, wanted.leaves ? 0 : untold.length - caused.length, view.url, hide));
    if (missed) {
      const where = text === undefined ? "the listing, which is all that may be read without the screen" : "the page";
      lines.push(`Note: After ${WAIT_MS / 1000} s, the text of waitFor is still not in ${where}.`);
    }
    return { text: lines.join("\n"), detail: `At ${siteOf(view.url)}` };
  }

  async #waitFor(awaited: string): Promise<Seen & { missed: boolean }> {
    const { ports, permit, signal } = this.#call;
    const until = ports.clock.elapsed() + WAIT_MS;
    const look = async (): Promise<Seen> => {
      // The text comes first, so that the listing is never older than the text that was waited for.
      const text = awaited !== "" || this.#textBefore !== undefined ? await this.#text() : undefined;
      return { text, view: await this.#browser.elements(permit, signal) };
    };
    const shows = ({ view, text = "" }: Seen): boolean =>
      [text, view.title, ...view.content.map(({ name }) => name)].some((words) => plain(words).includes(awaited));
    if (awaited === "") return { ...(await look()), missed: false };
    while (ports.clock.elapsed() < until) {
      // A page that is on its way to another can't be read for a moment.
      const seen = await unlessFailed(look());
      if (seen && shows(seen)) return { ...seen, text: (await this.#text()) ?? seen.text, missed: false };
      await sleep(ports.clock, LOOK_EVERY_MS, signal);
      signal.throwIfAborted();
    }
    const last = await look();
    return { ...last, missed: !shows(last) };
  }

  async #text(): Promise<string | undefined> {
    const { permit, signal } = this.#call;
    return (await maySee(this.#call))
      ? (await unlessFailed(this.#browser.shownText?.(permit, signal)))?.content
      : undefined;
  }

  async #untoldErrors(): Promise<LogEntry[]> {
    const { permit, signal } = this.#call;
    const entries = (await maySee(this.#call)) ? await unlessFailed(this.#browser.log?.(permit, signal)) : [];
    return (entries ?? []).filter((entry) => entry.isError && !this.#memory.told.has(entry));
  }
}

/** The listing, and the errors that no answer has told yet. */
export function listing(call: PageCall, wanted: Wanted): BrowserTask {
  return (browser, memory) => new Watch(call, browser, memory).report(wanted);
}

/**
 * An action, the page afterwards, and what the action caused.
 * If only the listing fails, the answer must not read as if nothing had been done.
 */
export function thenList(
  call: PageCall,
  done: string,
  act: (browser: Browser) => Promise<void>,
  wanted: Wanted = {},
): BrowserTask {
  return async (browser, memory) => {
    const watch = new Watch(call, browser, memory);
    await watch.beforeAction(wanted);
    await act(browser);
    const { text, detail } = await watch.report(wanted).catch((error: unknown) => {
      if (!(error instanceof Failure)) throw error;
      return {
        text: `${done}, but the page can't be listed. ${error.message}`,
        detail: "The page could not be listed",
      };
    });
    return { text, detail: `${done}. ${detail}` };
  };
}
