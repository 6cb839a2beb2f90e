import { randomInt } from "node:crypto";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { ignore } from "../disk/failures.js";
import { ID, namesIn, touch } from "./names.js";

const TIME_DIGITS = 9;
/** A clock beyond the year 3000 would use up the digits. */
const LATEST_TIME = Date.UTC(3000, 0);

const timeOf = (id: string): number => Number.parseInt(id.slice(0, TIME_DIGITS), 36);

/** Hands out ids that sort after those of every process. The latest is the name of a file in a shared folder. */
export class Order {
  readonly #folder: string;
  readonly #latestRecorded: () => Promise<string | undefined>;
  #time: number | undefined;

  constructor(folder: string, latestRecorded: () => Promise<string | undefined>) {
    this.#folder = folder;
    this.#latestRecorded = latestRecorded;
  }

  async next(now: number): Promise<string> {
    const earlier = (await namesIn(this.#folder)).filter((name) => ID.test(name));
    // Earlier versions leave records only, and their ids are the time.
    const recorded = this.#time ?? timeOf((await this.#latestRecorded()) ?? "0");
    const latest = Math.max(recorded, this.#time ?? 0, ...earlier.map(timeOf));
    this.#time = Math.max(latest + 1, now < LATEST_TIME ? Math.floor(now) : 0);
    const ending = randomInt(36 ** 3).toString(36);
    const id = this.#time.toString(36).padStart(TIME_DIGITS, "0") + ending.padStart(3, "0");
    await touch(join(this.#folder, id));
    for (const name of earlier) await rm(join(this.#folder, name), { force: true }).catch(ignore);
    return id;
  }
}
