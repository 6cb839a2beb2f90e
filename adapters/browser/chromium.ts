import { setTimeout as sleep } from "node:timers/promises";
import { type Browser as Driver, type CDPSession, CDPSessionEvent, type Page } from "puppeteer-core";
import {
  type Browser,
  BROWSER_FAULTS,
  type BrowserAction,
  type BrowserRules,
  type BrowserTab,
  type FieldInput,
  type ListedElement,
  type LogEntry,
  type Scroll,
  type PageElement,
  type PageView,
} from "../../ports/browser.js";
import type { Shot, ShotRequest, ShownPdf, Uploading } from "../../ports/browser-files.js";
import { Failure, messageOf } from "../../ports/failure.js";
import type { Permit } from "../../ports/permit.js";
import type { Chord } from "../../ports/keys.js";
import type { Child } from "../process/runner.js";
import { attempt, bounded, ignore } from "./deadline.js";
import { sessionOf, targetIdOf } from "./frames.js";
import { guardDialogs, guardFiles } from "./guards.js";
import { click, fill, hover, scroll } from "./input.js";
import { press } from "./keyboard.js";
import { PageLogs } from "./page-log.js";
import { TOO_LARGE } from "./pipe.js";
import { readElements, readText, showableFrames } from "./reading.js";
import { shownPdf } from "./pdf.js";
import { screenshot } from "./screenshot.js";
import { LOAD_MS, Settling } from "./settle.js";
import { Tabs } from "./tabs.js";
import { upload } from "./upload.js";

const RESPONSE_MS = 30_000;
const UPLOAD_MS = 100_000;
const PROBE_MS = 5000;
const CLOSE_MS = 5000;
const notResponding = (ms: number): string =>
  `The page did not respond within ${ms / 1000} s. ` +
  `It may be busy or very large, and may have acted on any input. browser_open replaces a page that is stuck.`;

const LOAD_FAULTS: Readonly<Record<string, string>> = {
  ERR_CONNECTION_REFUSED: "nothing is listening at that address",
  ERR_NAME_NOT_RESOLVED: "its host name was not found",
  ERR_FILE_NOT_FOUND: "there is no such file",
  ERR_ACCESS_DENIED: "access was denied",
  ERR_ABORTED: "it has no page to show",
  ERR_TUNNEL_CONNECTION_FAILED: "the proxy refused it, or could not reach it",
  ERR_UNSAFE_PORT: "browsers refuse that port",
  ERR_SSL_PROTOCOL_ERROR: "it does not speak HTTPS, so try http://",
  ERR_CERT_AUTHORITY_INVALID: "its certificate is not trusted",
  ERR_INVALID_AUTH_CREDENTIALS: "it asks for a user name and password",
};

/** Chrome, Edge or Chromium, through Puppeteer. */
export class Chromium implements Browser {
  readonly headless: boolean;
  readonly closed: Promise<void>;
  readonly #driver: Driver;
  readonly #root: CDPSession;
  readonly #rules: BrowserRules;
  readonly #tabs: Tabs;
  readonly #child: Child;
  readonly #logs = new PageLogs();
  #running: BrowserAction | undefined;

  private constructor(driver: Driver, root: CDPSession, child: Child, rules: BrowserRules, headless: boolean) {
    this.headless = headless;
    this.#driver = driver;
    this.#root = root;
    this.#rules = rules;
    this.#child = child;
    this.#tabs = new Tabs(driver);
    this.closed = child.exited.then(() => child.endTree()).catch(ignore);
    driver.once("disconnected", () => void this.close());
  }

  static async take(driver: Driver, child: Child, rules: BrowserRules, headless: boolean): Promise<Chromium> {
    const root = await driver.target().createCDPSession();
    const browser = new Chromium(driver, root, child, rules, headless);
    await guardFiles(root, rules);
    await driver.waitForTarget((target) => target.url() === "about:blank");
    const guard = (session: CDPSession): void => {
      guardDialogs(session, rules, () => browser.#running);
      browser.#logs.follow(session, rules);
    };
    for (const page of await driver.pages()) guard(sessionOf(page.mainFrame()));
    root.connection()?.on(CDPSessionEvent.SessionAttached, (session) => guard(session as CDPSession));
    return browser;
  }

  async open(_permit: Permit, url: string, action: BrowserAction): Promise<void> {
    const page = await this.#ask(action.signal, () => this.#usablePage());
    await this.#act(page, action, async (signal) => {
      const session = sessionOf(page.mainFrame());
      const overdue =
        `The page did not answer within ${LOAD_MS / 1000} s, so loading was stopped. ` +
        `Check that its server is running.`;
      const { errorText, isDownload } = await bounded(LOAD_MS, overdue, signal, () =>
        session.send("Page.navigate", { url }),
      ).catch((error: unknown) => {
        session.send("Page.stopLoading").catch(ignore);
        throw error;
      });
      const code = errorText?.replace("net::", "");
      if (code && !isDownload && code !== "ERR_HTTP_RESPONSE_CODE_FAILURE")
        throw new Failure(
          `The page could not be loaded: ${LOAD_FAULTS[code] ?? "the browser reported an error"} (${code}).`,
        );
    });
  }

  elements(_permit: Permit, signal: AbortSignal): Promise<PageView<readonly PageElement[]>> {
    return this.#ask(signal, async () => readElements(await this.#tabs.page(), this.#rules));
  }

  text(_permit: Permit, signal: AbortSignal): Promise<PageView<string>> {
    return this.#ask(signal, async () => readText(await this.#tabs.page(), this.#rules));
  }

  shownText(permit: Permit, signal: AbortSignal): Promise<PageView<string>> {
    return this.text(permit, signal);
  }

  log(_permit: Permit, signal: AbortSignal): Promise<readonly LogEntry[]> {
    return this.#ask(signal, async () => {
      const page = await attempt(PROBE_MS, this.#tabs.page());
      return page ? this.#logs.entriesOf(sessionOf(page.mainFrame())) : [];
    });
  }

  hover(_permit: Permit, target: ListedElement | string, action: BrowserAction): Promise<void> {
    return this.#input(action, (page, signal) => hover(page, this.#rules, target, signal));
  }

  scroll(_permit: Permit, to: Scroll, within: ListedElement | undefined, action: BrowserAction): Promise<void> {
    return this.#input(action, (page, signal) => scroll(page, this.#rules, to, within, signal));
  }

  click(_permit: Permit, element: ListedElement, action: BrowserAction): Promise<void> {
    return this.#input(action, (page, signal) => click(page, this.#rules, element, signal));
  }

  fill(_permit: Permit, element: ListedElement, input: FieldInput, action: BrowserAction): Promise<void> {
    return this.#input(action, (page, signal) => fill(page, this.#rules, element, input, signal));
  }

  press(_permit: Permit, chord: Chord, action: BrowserAction): Promise<void> {
    return this.#input(action, async (page, signal) => {
      await press(page, (await showableFrames(page, this.#rules)).all, chord, signal);
    });
  }

  upload(_permit: Permit, element: ListedElement, input: Uploading, action: BrowserAction): Promise<void> {
    return this.#input(action, (page, signal) => upload(page, this.#rules, element, input, signal), UPLOAD_MS);
  }

  screenshot(_permit: Permit, request: ShotRequest<ListedElement>, signal: AbortSignal): Promise<PageView<Shot>> {
    return this.#ask(signal, async () => screenshot(await this.#tabs.page(), this.#rules, request));
  }

  pdf(_permit: Permit, maxBytes: number, signal: AbortSignal): Promise<PageView<ShownPdf> | undefined> {
    return this.#ask(signal, async () => shownPdf(await this.#tabs.page(), this.#rules, maxBytes));
  }

  tabs(_permit: Permit, signal: AbortSignal): Promise<readonly BrowserTab[]> {
    return this.#ask(signal, async () => {
      // The browser's own record, so that a stuck page can't hold up the list.
      const { targetInfos } = await this.#root.send("Target.getTargets");
      const { current } = this.#tabs;
      return this.#tabs.all().map(({ id, target }) => {
        const info = targetInfos.find(({ targetId }) => targetId === targetIdOf(target));
        return { id, title: info?.title ?? "", url: info?.url ?? target.url(), current: target === current };
      });
    });
  }

  async select(_permit: Permit, tab: number, signal: AbortSignal): Promise<void> {
    await this.#ask(signal, () => this.#tabs.select(tab));
  }

  async addTab(_permit: Permit, signal: AbortSignal): Promise<void> {
    if (this.#tabs.current?.url() !== "about:blank") await this.#ask(signal, () => this.#tabs.add());
  }

  closeTab(_permit: Permit, tab: number, signal: AbortSignal): Promise<void> {
    return this.#ask(signal, () => this.#tabs.close(tab));
  }

  async close(): Promise<void> {
    this.#root.send("Browser.close").catch(ignore);
    if (!(await attempt(CLOSE_MS, this.#child.exited))) await this.#child.endTree();
    await attempt(CLOSE_MS / 2, this.closed);
  }

  /** The current tab, or a new one in place of a tab that has crashed or is stuck. */
  async #usablePage(): Promise<Page> {
    const stuck = this.#tabs.current;
    const probe = async (page: Page): Promise<Page> =>
      sessionOf(page.mainFrame())
        .send("Runtime.evaluate", { expression: "0" })
        .then(() => page);
    const page = (await attempt(PROBE_MS, this.#tabs.page().then(probe))) ?? (await this.#tabs.add());
    if (stuck && stuck !== this.#tabs.current)
      this.#root.send("Target.closeTarget", { targetId: targetIdOf(stuck) }).catch(ignore);
    return page;
  }

  async #input(
    action: BrowserAction,
    send: (page: Page, signal: AbortSignal) => Promise<void>,
    ms?: number,
  ): Promise<void> {
    const page = await this.#ask(action.signal, () => this.#tabs.page());
    const work = async (signal: AbortSignal): Promise<void> => {
      // A button may close its own tab before the browser has confirmed the press.
      await send(page, signal).catch(async (error: unknown) => {
        if (error instanceof Failure || !(await sleep(100).then(() => page.isClosed())) || !this.#driver.connected)
          throw error;
      });
    };
    await this.#act(page, action, work, ms);
  }

  /** Does one thing to a page, waits for what follows, and goes along to a tab that it opens. */
  async #act(
    page: Page,
    action: BrowserAction,
    work: (signal: AbortSignal) => Promise<void>,
    ms?: number,
  ): Promise<void> {
    const session = sessionOf(page.mainFrame());
    const known = new Set(this.#tabs.all().map(({ id }) => id));
    const newest = (): number | undefined => this.#tabs.all().findLast(({ id }) => !known.has(id))?.id;
    let opening = false;
    const onOpen = (): void => void (opening = true);
    let settling = new Settling(page, this.#rules);
    session.on("Page.windowOpen", onOpen);
    this.#running = action;
    try {
      const inFront = async (signal: AbortSignal): Promise<void> => {
        // A tab in the background is not drawn, and takes no clicks.
        if (this.#tabs.all().length > 1) await page.bringToFront();
        // While the owner works in another window, a page would get no focus and blur events.
        await session.send("Emulation.setFocusEmulationEnabled", { enabled: true });
        await work(signal);
      };
      await this.#ask(action.signal, inFront, ms);
      await settling.wait(action.signal);
      if (opening && newest() === undefined)
        await this.#driver
          .waitForTarget(() => newest() !== undefined, { timeout: PROBE_MS, signal: action.signal })
          .catch(ignore);
      const opened = newest();
      if (opened === undefined) return;
      this.#rules.onEvent({ kind: "new-tab" });
      settling.stop();
      settling = new Settling(await this.#ask(action.signal, () => this.#tabs.select(opened)), this.#rules);
      await settling.wait(action.signal);
    } finally {
      this.#running = undefined;
      session.off("Page.windowOpen", onOpen);
      settling.stop();
    }
  }

  /** Gives work its deadline, and words the protocol's errors for a model. */
  async #ask<T>(signal: AbortSignal, work: (signal: AbortSignal) => Promise<T>, ms = RESPONSE_MS): Promise<T> {
    try {
      if (!this.#driver.connected) throw new Failure(BROWSER_FAULTS.closed);
      return await bounded(ms, notResponding(ms), signal, work);
    } catch (error) {
      if (!this.#driver.connected) throw new Failure(BROWSER_FAULTS.closed);
      if (signal.aborted || error instanceof Failure) throw error;
      if (messageOf(error).includes(TOO_LARGE))
        throw new Failure(
          "The page is too large to read. Open a smaller part of the site, or fetch it with a command.",
        );
      throw new Failure(
        `The page changed, closed or crashed while that was being done. ` +
          `Call browser_snapshot to see where it stands.\n${messageOf(error)}`,
      );
    }
  }
}
