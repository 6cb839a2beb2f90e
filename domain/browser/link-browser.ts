import type { Browser, BrowserRules, LogEntry } from "../../ports/browser.js";
import { Failure, messageOf, orRefused, Refused } from "../../ports/failure.js";
import { mainArgument } from "../audit/entry.js";
import type { LinkContext } from "../calls/resources.js";
import { type Answer, text, type ToolCall } from "../calls/tool.js";
import { createPathLocks, type PathLocks } from "../files/path-locks.js";
import { isOrdinaryPage } from "./address.js";
import { settleDownloads } from "./downloads.js";
import { LocalFiles } from "./local-files.js";
import { Notes } from "./notes.js";
import { Passwords } from "./passwords.js";
import { Refs } from "./refs.js";
import { confinedTerms, startBrowser } from "./start.js";
import { describeEvent } from "./wording.js";

export interface Report {
  readonly text: string;
  /** For the audit log. */
  readonly detail: string;
}

/** What one answer has to know of the earlier ones. */
export interface Memory {
  readonly refs: Refs;
  readonly passwords: Passwords;
  /** The errors that an answer has shown or counted. */
  readonly told: WeakSet<LogEntry>;
}

export type BrowserTask = (browser: Browser, memory: Memory) => Promise<Report>;

interface Running {
  readonly browser: Browser;
  readonly files: LocalFiles;
  /** The terms of the confinement that it runs in, if it does. */
  readonly terms: string | undefined;
}

/** One link's browser, if it has one open. Calls take turns, since they share its current tab. */
export class LinkBrowser {
  readonly #locks: PathLocks;
  readonly #memory: Memory = { refs: new Refs(), passwords: new Passwords(), told: new WeakSet() };
  readonly #notes = new Notes();
  #running: Running | undefined;
  #closing: Promise<void> | undefined;
  #closedBecause = "";

  constructor(context: LinkContext) {
    this.#locks = createPathLocks(context);
  }

  get isConfined(): boolean {
    return this.#running?.terms !== undefined;
  }

  /** Runs the task on the open browser. */
  use(call: ToolCall, task: BrowserTask): Promise<Answer> {
    return this.#inTurn(call, task, async () => {
      if (this.#running) return this.#running;
      throw new Failure(`No browser is open. Call browser_open first.${this.#closedBecause}`);
    });
  }

  /** The same, but starts a browser if there is none. It stays open for as long as the grant would allow this call. */
  startAndUse(call: ToolCall<"shell">, task: BrowserTask): Promise<Answer> {
    return this.#inTurn(call, task, async () => {
      const terms = await confinedTerms(call);
      // The gate ends a browser that reaches too much. One that reaches too little can't be widened, only replaced.
      if (this.#running && this.#running.terms !== terms) {
        await this.#close(this.#running, "The confinement changed.");
        this.#notes.add("The confinement changed, so the browser was started again. Its earlier tabs are closed.");
      }
      await this.#closing;
      return this.#running ?? this.#start(call, terms);
    });
  }

  #inTurn(call: ToolCall, task: BrowserTask, find: () => Promise<Running>): Promise<Answer> {
    return this.#locks.hold([call.ports.machine.stateDir], call.signal, async () => {
      this.#running?.files.askThrough(call);
      if (this.#running) await this.#closeIfOverreaching(this.#running);
      await this.#closing;
      const running = await find();
      call.signal.throwIfAborted();
      const outcome = await task(running.browser, this.#memory).catch((error: unknown) => {
        if (error instanceof Failure) return error;
        throw error;
      });
      for (const note of (await running.browser.notes?.()) ?? []) this.#notes.add(note);
      const refusal = await this.#closeIfOverreaching(running);
      call.signal.throwIfAborted();
      if (refusal) throw refusal;
      const saved = await settleDownloads(call, running.browser, (note) => this.#notes.add(note));
      if (saved.length === 0) call.signal.throwIfAborted();
      // An error gives the page's own words below its first line.
      const main =
        outcome instanceof Failure ? outcome.message.replace(/\n.*/s, this.#memory.passwords.hide) : outcome.text;
      const said = [main, ...saved.map((it) => `Note: ${it}`)];
      const message = this.#notes.appendTo(said.join("\n"));
      if (outcome instanceof Failure) throw outcome instanceof Refused ? new Refused(message) : new Failure(message);
      return { content: [text(message)], detail: [outcome.detail, ...saved].join(". ") };
    });
  }

  async #closeIfOverreaching(running: Running): Promise<Refused | undefined> {
    const refusal = await running.files.recheck();
    if (!refusal) return undefined;
    const why = `It had loaded a file that is no longer allowed. ${refusal.message}`;
    await this.#close(running, why);
    return new Refused(`The browser was closed. ${why}`);
  }

  async #start(call: ToolCall<"shell">, terms: string | undefined): Promise<Running> {
    const files = new LocalFiles(call);
    const browser = await startBrowser(call, this.#rulesFor(files), terms !== undefined);
    const running = (this.#running = { browser, files, terms });
    const hold = call.hold();
    hold.show({ kind: "browser", command: `browser_open ${mainArgument(call.auditedArgs)}`.trim() });
    const end = (): void => void this.#close(running, messageOf(hold.signal.reason));
    if (hold.signal.aborted) end();
    hold.signal.addEventListener("abort", end);
    void browser.closed
      .then(() => this.#close(running, "Its window was closed, or it crashed."))
      .finally(() => hold.release());
    if (terms !== undefined)
      this.#notes.add("The browser is confined as commands are, so it runs without a window and has its own logins.");
    else if (browser.headless) this.#notes.add("There is no display, so the browser runs without a window.");
    return running;
  }

  #rulesFor(files: LocalFiles): BrowserRules {
    return {
      mayShow: isOrdinaryPage,
      onEvent: (event) => this.#notes.add(describeEvent(event, this.#memory.passwords.hide)),
      mayLoad: async (url) => {
        const verdict = await orRefused(files.admit(url));
        if (!(verdict instanceof Refused)) return verdict;
        this.#notes.add(`A local file was not loaded. ${verdict.message}`);
        return undefined;
      },
    };
  }

  async #close(running: Running, why: string): Promise<void> {
    if (this.#running === running) {
      this.#running = undefined;
      this.#closedBecause = ` Why the last one closed: ${why}`;
      this.#memory.refs.forgetAll();
      this.#closing = running.browser.close();
    }
    await this.#closing;
  }
}

export const createLinkBrowser = (context: LinkContext): LinkBrowser => new LinkBrowser(context);
