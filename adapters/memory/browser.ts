import {
  type Browser,
  BROWSER_FAULTS,
  type BrowserAction,
  type BrowserPort,
  type BrowserPorts,
  type BrowserRules,
  type BrowserTab,
  type ListedElement,
  type LogEntry,
  MASKED,
  type PageElement,
  type PageView,
} from "../../ports/browser.js";
import { Failure } from "../../ports/failure.js";
import type { Chord } from "../../ports/keys.js";
import type { Confinement, PathPermit, Permit } from "../../ports/permit.js";
import type { MemoryDeps } from "./deps.js";

export interface MemoryElement {
  role: string;
  name: string;
  value?: string;
  password?: boolean;
  disabled?: boolean;
  /** A click goes there, in a new tab if `newTab` is set. */
  href?: string;
  newTab?: boolean;
  /** A click asks this first, and stops if it is dismissed. */
  confirm?: string;
}

export interface MemoryPage {
  title: string;
  text?: string;
  elements?: MemoryElement[];
}

interface OpenPage extends Required<MemoryPage> {
  readonly url: string;
  focused?: MemoryElement;
}

/** A browser on pages that are plain objects. Change `page` to play a page's own scripts. */
export class MemoryBrowser implements Browser {
  readonly headless = false;
  readonly closed: Promise<void>;
  readonly link: string;
  /** Push to it to play a page's console and requests. */
  readonly entries: LogEntry[] = [];
  isOpen = true;
  confinement: Confinement | undefined;
  readonly #site: ReadonlyMap<string, MemoryPage>;
  readonly #rules: BrowserRules;
  readonly #ids = new Map<MemoryElement, string>();
  readonly #tabs: OpenPage[] = [{ url: "about:blank", title: "", text: "", elements: [] }];
  #current = 0;
  #announceClosed!: () => void;

  constructor(link: string, site: ReadonlyMap<string, MemoryPage>, rules: BrowserRules) {
    this.link = link;
    this.#site = site;
    this.#rules = rules;
    this.closed = new Promise((resolve) => (this.#announceClosed = resolve));
  }

  get page(): OpenPage {
    return this.#tabs[this.#current] as OpenPage;
  }

  async open(_permit: Permit, url: string, { signal }: BrowserAction): Promise<void> {
    this.#check(signal);
    if (!(await this.#load(url))) throw new Failure("The page could not be loaded.");
  }

  async elements(_permit: Permit, signal: AbortSignal): Promise<PageView<readonly PageElement[]>> {
    const { title, url, elements } = this.#shown(signal);
    const content = elements.map((element) => {
      const { role, name, value, password, disabled } = element;
      if (!this.#ids.has(element)) this.#ids.set(element, String(this.#ids.size));
      const states = [...(password ? ["password"] : []), ...(disabled ? ["disabled"] : [])];
      return {
        id: this.#ids.get(element) as string,
        role,
        name,
        states,
        value: value ? (password ? MASKED : value) : undefined,
      };
    });
    return { title, url, content };
  }

  async text(_permit: Permit, signal: AbortSignal): Promise<PageView<string>> {
    const { title, url, text } = this.#shown(signal);
    return { title, url, content: text };
  }

  shownText(permit: Permit, signal: AbortSignal): Promise<PageView<string>> {
    return this.text(permit, signal);
  }

  async log(_permit: Permit, signal: AbortSignal): Promise<readonly LogEntry[]> {
    this.#check(signal);
    return [...this.entries];
  }

  async click(_permit: Permit, listed: ListedElement, { signal, accept = false }: BrowserAction): Promise<void> {
    const { confirm, href, newTab } = this.#focus(listed, signal);
    if (confirm !== undefined)
      this.#rules.onEvent({ kind: "dialog", type: "confirm", message: confirm, accepted: accept });
    if (href === undefined || (confirm !== undefined && !accept)) return;
    if (newTab) {
      this.#current = this.#tabs.length;
      this.#rules.onEvent({ kind: "new-tab" });
    }
    await this.#load(href);
  }

  async fill(
    _permit: Permit,
    listed: ListedElement,
    { text }: { text: string },
    { signal }: BrowserAction,
  ): Promise<void> {
    const element = this.#focus(listed, signal);
    if (element.role !== "textbox") throw new Failure(BROWSER_FAULTS.notAField);
    element.value = text;
  }

  async press(_permit: Permit, { key = "", modifiers }: Chord, { signal }: BrowserAction): Promise<void> {
    const { focused } = this.#shown(signal);
    if (focused?.role !== "textbox" || modifiers.length > 0) return;
    if (key === "BackSpace") focused.value = focused.value?.slice(0, -1);
    else if (key.length === 1) focused.value = (focused.value ?? "") + key;
  }

  async tabs(_permit: Permit, signal: AbortSignal): Promise<readonly BrowserTab[]> {
    this.#check(signal);
    return this.#tabs.map(({ title, url }, id) => ({ id, title, url, current: id === this.#current }));
  }

  async select(_permit: Permit, tab: number, signal: AbortSignal): Promise<void> {
    this.#check(signal);
    if (!this.#tabs[tab]) throw new Failure(BROWSER_FAULTS.noSuchTab);
    this.#current = tab;
  }

  async close(): Promise<void> {
    this.isOpen = false;
    this.#announceClosed();
  }

  #check(signal: AbortSignal): void {
    signal.throwIfAborted();
    if (!this.isOpen) throw new Failure(BROWSER_FAULTS.closed);
  }

  #shown(signal: AbortSignal): OpenPage {
    this.#check(signal);
    if (!this.#rules.mayShow(this.page.url)) throw new Failure(BROWSER_FAULTS.internal);
    return this.page;
  }

  #focus({ id, role, name }: ListedElement, signal: AbortSignal): MemoryElement {
    const element = this.#shown(signal).elements.find((candidate) => this.#ids.get(candidate) === id);
    if (!element) throw new Failure(BROWSER_FAULTS.gone);
    if (element.role !== role || element.name !== name) throw new Failure(BROWSER_FAULTS.changed);
    if (element.disabled) throw new Failure(BROWSER_FAULTS.disabled);
    return (this.page.focused = element);
  }

  async #load(url: string): Promise<boolean> {
    const page = url.startsWith("file:") && !(await this.#rules.mayLoad(url)) ? undefined : this.#site.get(url);
    this.#tabs[this.#current] = { url, title: "", text: "", elements: [], ...structuredClone(page) };
    return page !== undefined;
  }
}

/** The pages that in-memory browsers can reach, by URL, and every browser that was started. */
export class MemoryWeb implements BrowserPort {
  readonly pages = new Map<string, MemoryPage>();
  readonly browsers: MemoryBrowser[] = [];

  async launch(permit: Permit, rules: BrowserRules, signal: AbortSignal): Promise<MemoryBrowser> {
    signal.throwIfAborted();
    const browser = new MemoryBrowser(permit.link, this.pages, rules);
    this.browsers.push(browser);
    return browser;
  }

  async launchConfined(permit: PathPermit<"run">, rules: BrowserRules, signal: AbortSignal): Promise<Browser> {
    return Object.assign(await this.launch(permit, rules, signal), { confinement: permit.confinement });
  }
}

export function memoryBrowserPorts(_around: MemoryDeps): BrowserPorts & { readonly web: MemoryWeb } {
  const web = new MemoryWeb();
  return { web, browser: async () => web };
}
