import type { Outcome } from "../../ports/audit.js";
import type { Cancel } from "../../ports/clock.js";
import { messageOf } from "../../ports/failure.js";
import type { ToolPorts } from "../../ports/ports.js";
import type { CommandTree, RunningEntry, UnattendedTree } from "../../ports/running.js";
import { recordOutcome } from "../audit/entry.js";
import { quote, shorten } from "../common/text.js";
import { within } from "../common/time.js";
import type { Admission, Work, WorkRegister } from "../grant/work.js";

/** Looking at every process costs more than a quick command, so the commands of this long share one look. */
const SWEEP_MS = 2000;
const STOP_MS = 8000;
const MAX_NEWS = 5;

/** A confinement's `git` only serves a command's start. */
const storable = ({ confinement, ...rest }: Admission): Admission => ({
  ...rest,
  confinement: confinement && { ...confinement, git: undefined },
});

/** One link's work as the owner sees it, and what its finished commands left behind. */
export class Running {
  readonly #link: string;
  readonly #gate: WorkRegister;
  readonly #ports: ToolPorts;
  readonly #leftovers = new Map<Work, CommandTree>();
  /** Those that no look has found running yet. */
  readonly #unseen = new WeakSet<CommandTree>();
  readonly #news: string[] = [];
  #cancelSweep: Cancel | undefined;
  #isClosed = false;

  constructor(link: string, gate: WorkRegister, ports: ToolPorts) {
    this.#link = link;
    this.#gate = gate;
    this.#ports = ports;
  }

  async list(): Promise<RunningEntry[]> {
    const listed = this.#gate.works.map(async (work): Promise<RunningEntry[]> => {
      const { listing } = work;
      if (!listing?.remains) return listing ? [listing.entry] : [];
      const pids = await listing.remains.pids();
      return pids.length > 0 ? [{ ...listing.entry, pids }] : [];
    });
    return (await Promise.all(listed)).flat();
  }

  async stop(id: string, why: string): Promise<void> {
    const works = this.#gate.works.filter(({ listing }) => listing?.entry.id === id);
    for (const work of works) work.end(why);
    await within(this.#ports.clock, STOP_MS, Promise.all(works.map(({ released }) => released)));
  }

  /** Keeps a finished command's tree under what the command was allowed, for as long as any of it runs. */
  keep(command: Work, entry: RunningEntry, tree: CommandTree): void {
    const left = { ...entry, kind: "leftover" } as const;
    command.listing = undefined;
    tree.note({ entry: left, admissions: command.admissions.map(storable) });
    this.#hold(this.#gate.begin(command), left, tree);
    this.#unseen.add(tree);
    if (this.#isClosed) return;
    this.#cancelSweep ??= this.#ports.clock.after(SWEEP_MS, () => {
      this.#cancelSweep = undefined;
      void this.#sweep();
    });
  }

  /** Takes over what commands left under an earlier agent. The gate must have a grant to decide them by. */
  async inherit(): Promise<void> {
    for (const { entry, admissions, tree } of await this.#unattended())
      if (!this.#isClosed) this.#hold(this.#gate.resume(admissions as Admission[]), entry, tree);
  }

  /** Ends a leftover, and has the model and the log told, unless it had gone already. */
  async endLeftover(entry: RunningEntry, tree: CommandTree, why: string): Promise<void> {
    if ((await tree.pids()).length === 0) return tree.forget();
    await tree.end();
    this.#record(entry, "ended", why);
    const command = quote(shorten(entry.command, 100));
    this.#news.push(`What ${command} left running in the background was ended: ${shorten(why, 300)}`);
  }

  /** What the model has yet to hear. It waits for an answer that has room for it. */
  takeNews(room: number): string {
    const more = this.#news.length - MAX_NEWS;
    const news = [...this.#news.slice(0, MAX_NEWS), ...(more > 0 ? [`So were ${more} more.`] : [])].join("\n");
    if (news.length > room) return "";
    this.#news.length = 0;
    return news;
  }

  /** For a stop of this program, which is no reason to close the editor or the server that a command opened. */
  async leave(): Promise<void> {
    this.#close();
    const leaving = [...this.#leftovers].map(async ([work, tree]) => {
      this.#drop(work);
      if ((await tree.pids()).length === 0) tree.forget();
      else await tree.leave();
    });
    await Promise.all(leaving);
  }

  /** For the end of the link, which may come before it had a grant. The gate ends those that it holds. */
  async endUnattended(why: string): Promise<void> {
    this.#close();
    await Promise.all((await this.#unattended()).map(({ entry, tree }) => this.endLeftover(entry, tree, why)));
  }

  #record({ id }: RunningEntry, outcome: Outcome, detail: string): void {
    const subject = { tool: "leftover", sandbox: this.#link, door: "link", args: { startedBy: id } } as const;
    recordOutcome(this.#ports, subject, outcome, detail);
  }

  #close(): void {
    this.#isClosed = true;
    this.#cancelSweep?.();
  }

  async #unattended(): Promise<UnattendedTree[]> {
    const trees = (await this.#ports.shell.unattended?.()) ?? [];
    return trees.filter(({ entry }) => entry.sandbox === this.#link && entry.kind === "leftover");
  }

  #hold(work: Work, entry: RunningEntry, tree: CommandTree): void {
    work.listing = { entry, remains: tree };
    this.#leftovers.set(work, tree);
    work.whenEnded(() => {
      this.#leftovers.delete(work);
      void this.endLeftover(entry, tree, messageOf(work.ended)).finally(() => work.release());
    });
  }

  #drop(work: Work): void {
    this.#leftovers.delete(work);
    work.whenEnded(undefined);
    work.release();
  }

  async #sweep(): Promise<void> {
    const looks = [...this.#leftovers].map(async ([work, tree]) => {
      const isRunning = (await tree.pids()).length > 0;
      const entry = this.#leftovers.has(work) ? work.listing?.entry : undefined;
      if (!entry) return;
      if (!isRunning) {
        tree.forget();
        this.#drop(work);
      } else if (this.#unseen.delete(tree))
        this.#record(entry, "ok", `${quote(shorten(entry.command, 100))} left something running in the background.`);
    });
    await Promise.all(looks);
  }
}
