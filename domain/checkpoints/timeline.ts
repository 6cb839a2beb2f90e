import type { Project, RunningNote, Scan } from "../../ports/checkpoints.js";
import { messageOf } from "../../ports/failure.js";
import type { Permit } from "../../ports/permit.js";
import type { Ports } from "../../ports/ports.js";
import { isoTime } from "../common/time.js";
import type { Finding } from "./findings.js";

const MAX_UNCOVERED_KEPT = 50;

export type TimelinePorts = Pick<Ports, "history" | "clock" | "log" | "machine">;

/** A command, as its project's timeline knows it. */
export interface Runner {
  readonly note: RunningNote;
  readonly permit: Permit<"shell" | "write">;
  /** It was started or given input so lately that what changes is taken to be its work. */
  isAttended: boolean;
  hasEnded: boolean;
  /** False where its confinement shows that somebody else made the change. */
  couldChange(path: string): boolean;
  found(finding: Finding): void;
  /** What changed while it ran was put down to another command. */
  passedOver?(): void;
  missed(why: string): void;
}

const rank = ({ isAttended, hasEnded }: Runner): number => Number(isAttended) * 2 + Number(hasEnded);

/**
 * Who changed what in one project. It is scanned whenever a command starts or ends, so between two scans the same
 * commands run throughout, and what changed while none ran is nobody's to undo.
 */
export class Timeline {
  readonly project: Project;
  readonly #ports: TimelinePorts;
  readonly #claimed: () => readonly string[];
  #runners: Runner[] = [];
  #released: string[] = [];
  #queue: Promise<unknown> = Promise.resolve();
  #scans = 0;
  #last: { thorough: boolean; problem?: string } = { thorough: false };

  /** `claimed` gives the paths whose changes something else is recording. */
  constructor(project: Project, ports: TimelinePorts, claimed: () => readonly string[]) {
    this.project = project;
    this.#ports = ports;
    this.#claimed = claimed;
  }

  /** False if the project could not be scanned, which the runner is told. */
  begin(runner: Runner): Promise<boolean> {
    return this.#inTurn(false, runner.note, () => {
      if (this.#last.problem === undefined) this.#runners.push(runner);
      else runner.missed(this.#last.problem);
      return this.#last.problem === undefined;
    });
  }

  end(runner: Runner): Promise<void> {
    runner.hasEnded = true;
    return this.#inTurn(true, undefined, () => void (this.#runners = this.#runners.filter((one) => one !== runner)));
  }

  /** Records what has changed so far. Changes to `except` have been recorded by something else. */
  catchUp(except: readonly string[] = []): Promise<void> {
    this.#released = [...this.#released, ...except];
    return this.#inTurn(false, undefined, () => undefined);
  }

  adopt(runner: Runner): void {
    this.#runners.push(runner);
  }

  /** Requests that queue up behind a scan share the next one. */
  #inTurn<T>(thorough: boolean, starting: RunningNote | undefined, then: () => T): Promise<T> {
    const asked = this.#scans;
    const done = this.#queue.then(async () => {
      if (this.#scans === asked || (thorough && !this.#last.thorough)) await this.#scan(thorough, starting);
      return then();
    });
    this.#queue = done;
    return done;
  }

  async #scan(thorough: boolean, starting: RunningNote | undefined): Promise<void> {
    this.#scans++;
    const except = [...this.#released.splice(0), ...this.#claimed()];
    const running = starting ?? this.#runners.findLast(({ hasEnded }) => !hasEnded)?.note;
    try {
      const scan = await this.project.scan({ except, atRest: !thorough, running });
      this.#last = { thorough };
      // A file tool that began during the scan may have been caught half way.
      await this.#attribute(scan, new Set([...this.#released, ...this.#claimed()]));
    } catch (error) {
      this.#last = { thorough, problem: messageOf(error) };
      for (const runner of this.#runners) runner.missed(messageOf(error));
    }
  }

  async #attribute(whole: Scan, claimed: ReadonlySet<string>): Promise<void> {
    const runners = this.#runners;
    const author = runners.toSorted((a, b) => rank(a) - rank(b)).at(-1);
    if (!author) return;
    const isOthers = ({ path, how }: Scan["changed"][number]): boolean =>
      claimed.has(path) || (how === "changed" && !runners.some((runner) => runner.couldChange(path)));
    const others = whole.changed.filter(isOthers).map(({ path }) => path);
    const changed = whole.changed.filter((entry) => !isOthers(entry));
    const scan = { ...whole, changed, count: whole.count - others.length };
    if (scan.count === 0 && scan.uncoveredCount === 0 && !scan.head) return;
    const finding = { scan, overlapped: runners.length > 1, unsure: !author.isAttended };
    const id = await this.#record(author, finding, others);
    for (const runner of runners)
      if (runner === author || runner.hasEnded)
        runner.found({ ...finding, ...(runner.note.link === author.note.link && { id }) });
      else if (runner.isAttended) runner.passedOver?.();
  }

  async #record({ note, permit }: Runner, { scan, overlapped, unsure }: Finding, except: string[]): Promise<string> {
    const { history, clock } = this.#ports;
    const id = await history.newId(permit);
    const savedBytes = await this.project.keep(id, except);
    const command = {
      text: note.command,
      call: note.call,
      entries: scan.count,
      savedBytes,
      ...(overlapped && { overlapped }),
      ...(unsure && { unsure }),
      ...(scan.head && { head: scan.head }),
      ...(scan.uncoveredCount > 0 && {
        uncovered: scan.uncovered.slice(0, MAX_UNCOVERED_KEPT),
        uncoveredCount: scan.uncoveredCount,
      }),
    };
    const at = isoTime(clock);
    await history.record({ id, at, link: note.link, kind: "command", path: this.project.root, command }, permit);
    void history.tidy();
    return id;
  }
}
