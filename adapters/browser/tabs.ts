import { type Browser as Driver, type Page, type Target, TargetType } from "puppeteer-core";
import { BROWSER_FAULTS } from "../../ports/browser.js";
import { Failure } from "../../ports/failure.js";

/** Numbers a browser's tabs, and knows which one the tools act on. */
export class Tabs {
  readonly #driver: Driver;
  readonly #numbers = new WeakMap<Target, number>();
  #counted = 0;
  /** The current tab comes last, so that closing it leads back to the one before. */
  #visited: Target[] = [];

  constructor(driver: Driver) {
    this.#driver = driver;
  }

  all(): { id: number; target: Target }[] {
    return this.#driver
      .targets()
      .filter((target) => target.type() === TargetType.PAGE)
      .map((target) => {
        const id = this.#numbers.get(target) ?? this.#counted++;
        this.#numbers.set(target, id);
        return { id, target };
      });
  }

  get current(): Target | undefined {
    const open = this.all().map(({ target }) => target);
    this.#visited = this.#visited.filter((target) => open.includes(target));
    if (this.#visited.length === 0) this.#visited = open.slice(0, 1);
    return this.#visited.at(-1);
  }

  async page(): Promise<Page> {
    const page = await this.current?.page();
    if (!page) throw new Failure("The browser has no tab open. Call browser_open.");
    return page;
  }

  async select(id: number): Promise<Page> {
    const tab = this.all().find((candidate) => candidate.id === id);
    if (!tab) throw new Failure(BROWSER_FAULTS.noSuchTab);
    this.#makeCurrent(tab.target);
    const page = await this.page();
    await page.bringToFront();
    return page;
  }

  async add(): Promise<Page> {
    const page = await this.#driver.newPage();
    this.#makeCurrent(page.target());
    return page;
  }

  /** A browser with a window quits with its last tab, so a blank one takes that one's place. */
  async close(id: number): Promise<void> {
    const page = await this.all()
      .find((candidate) => candidate.id === id)
      ?.target.page();
    if (!page) throw new Failure(BROWSER_FAULTS.noSuchTab);
    if (this.all().length === 1) await this.add();
    await page.close();
  }

  #makeCurrent(target: Target): void {
    this.#visited = [...this.#visited.filter((other) => other !== target), target];
  }
}
