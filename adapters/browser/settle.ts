import { setTimeout as sleep } from "node:timers/promises";
import type { HTTPRequest, Page } from "puppeteer-core";
import type { BrowserEvent, BrowserRules } from "../../ports/browser.js";
import { attempt } from "./deadline.js";
import { framesIn, privateWorld, runInPage, sessionOf } from "./frames.js";
import type { Activity } from "./page-scripts.js";

export const LOAD_MS = 25_000;
/** Past this, open requests are taken for long polls and a waiting page for a finished one. */
const PATIENCE_MS = 5000;
/** Past this, a page that keeps changing is taken for an animation. */
const CHURN_MS = 2000;
const QUIET_MS = 300;
const POLL_MS = 75;
const ENDLESS = ["eventsource", "websocket", "media", "ping"];

async function activityOf(page: Page, restart: boolean): Promise<Activity | undefined> {
  const session = sessionOf(page.mainFrame());
  const [main] = await framesIn(session);
  return main && runInPage(session, { executionContextId: await privateWorld(main) }, "activity", restart);
}

/** Follows what one action sets off in a tab. */
export class Settling {
  readonly #page: Page;
  readonly #report: (event: BrowserEvent) => void;
  readonly #open = new Set<HTTPRequest>();
  /** A request for the tab's next document that has had no answer yet. */
  #navigation: HTTPRequest | undefined;
  #lastTraffic = performance.now();
  #since = performance.now();

  constructor(page: Page, rules: BrowserRules) {
    this.#page = page;
    this.#report = (event) => rules.onEvent(event);
    page
      .on("request", this.#onRequest)
      .on("requestfinished", this.#onDone)
      .on("requestfailed", this.#onDone)
      .on("response", this.#onResponse);
  }

  stop(): void {
    this.#page
      .off("request", this.#onRequest)
      .off("requestfinished", this.#onDone)
      .off("requestfailed", this.#onDone)
      .off("response", this.#onResponse);
  }

  async wait(signal: AbortSignal): Promise<void> {
    const started = (this.#since = performance.now());
    let looked = false;
    while (!this.#page.isClosed()) {
      await sleep(POLL_MS, undefined, { signal });
      if (performance.now() - started > LOAD_MS) return this.#giveUp();
      if (this.#navigation) continue;
      const seen = await attempt(PATIENCE_MS, activityOf(this.#page, !looked));
      looked = true;
      if (this.#navigation) continue;
      const now = performance.now();
      const busy = !seen || seen.waiting || this.#open.size > 0;
      if (now - this.#since > PATIENCE_MS) return busy ? this.#report({ kind: "still-loading" }) : undefined;
      if (!busy && now - this.#lastTraffic >= QUIET_MS && (seen.quietMs >= QUIET_MS || now - this.#since > CHURN_MS))
        return;
    }
  }

  /** The browser holds back every command to a tab while it waits for its next document. */
  async #giveUp(): Promise<void> {
    this.#report({ kind: this.#navigation ? "load-stopped" : "still-loading" });
    if (this.#navigation) await attempt(PATIENCE_MS, sessionOf(this.#page.mainFrame()).send("Page.stopLoading"));
  }

  readonly #onRequest = (request: HTTPRequest): void => {
    if (ENDLESS.includes(request.resourceType())) return;
    if (request.isNavigationRequest() && request.frame() === this.#page.mainFrame()) {
      this.#open.clear();
      this.#navigation = request;
    }
    this.#open.add(request);
  };

  readonly #onResponse = (response: { request(): HTTPRequest; status(): number }): void => {
    if (response.request() !== this.#navigation) return;
    if (response.status() >= 400) this.#report({ kind: "status", code: response.status() });
    this.#navigation = undefined;
    this.#since = performance.now();
  };

  readonly #onDone = (request: HTTPRequest): void => {
    if (request === this.#navigation) this.#navigation = undefined;
    if (this.#open.delete(request)) this.#lastTraffic = performance.now();
  };
}
