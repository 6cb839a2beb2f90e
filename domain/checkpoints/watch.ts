import type { RunningNote } from "../../ports/checkpoints.js";
import type { Cancel, Clock } from "../../ports/clock.js";
import type { PathPermit } from "../../ports/permit.js";
import { quote, shorten } from "../common/text.js";
import { changesLine, type Finding } from "./findings.js";
import type { Runner, Timeline } from "./timeline.js";

/** After this long without input, a change is as likely to come from the owner's editor as from the command. */
const ATTENDED_MS = 30_000;
const MAX_FINDINGS = 50;

/** What a job keeps of its checkpoint once its call has been answered. */
export interface ChangeWatch {
  /** Call before giving it input. */
  attend(): Promise<void>;
  /** A line on what it has changed since this was last asked, or an empty one. */
  news(): Promise<string>;
  /** Call when it has ended. Never rejects. */
  end(): Promise<void>;
}

/** One command under its project's checkpoints, from before it starts until it has ended. */
export class Watch implements Runner, ChangeWatch {
  readonly note: RunningNote;
  readonly permit: PathPermit<"run", "shell">;
  isAttended = true;
  hasEnded = false;
  readonly #clock: Clock;
  #following: Promise<{ timeline: Timeline; leave(): void } | undefined> = Promise.resolve(undefined);
  #root: string;
  #findings: Finding[] = [];
  #missed: string | undefined;
  #isPassedOver = false;
  #stopTimer: Cancel | undefined;
  #ending: Promise<void> | undefined;

  constructor(note: RunningNote, permit: PathPermit<"run", "shell">, clock: Clock) {
    this.note = note;
    this.permit = permit;
    this.#clock = clock;
    this.#root = permit.path;
  }

  async begin(joining: Promise<{ timeline: Timeline; leave(): void } | undefined>): Promise<void> {
    this.#following = joining.then(async (joined) => {
      if (!joined) return undefined;
      this.#root = joined.timeline.project.root;
      if (await joined.timeline.begin(this)) return joined;
      joined.leave();
      return undefined;
    });
    await this.#restartTimer();
  }

  couldChange(path: string): boolean {
    return !this.permit.confinement?.isHidden(path);
  }

  found(finding: Finding): void {
    this.#findings = [...this.#findings, finding].slice(-MAX_FINDINGS);
  }

  passedOver(): void {
    this.#isPassedOver = true;
  }

  missed(why: string): void {
    this.#missed = why;
  }

  async attend(): Promise<void> {
    if (!this.isAttended) await this.#catchUp();
    this.isAttended = true;
    await this.#restartTimer();
  }

  async news(): Promise<string> {
    await (this.#ending ?? this.#catchUp());
    const line = changesLine(this.#root, this.#findings.splice(0), (path) => this.permit.reveals(path));
    const missed = this.#missed && `No checkpoint of ${quote(this.#root)}, so no undo: ${shorten(this.#missed, 200)}.`;
    this.#missed = undefined;
    // Said once, at its end: a server would otherwise hear it after every command.
    const shared = this.hasEnded && this.#isPassedOver && "Some of its work may be in another command's change.";
    if (shared) this.#isPassedOver = false;
    return [line, shared, missed].filter(Boolean).join(" ");
  }

  end(): Promise<void> {
    this.#stopTimer?.();
    return (this.#ending ??= this.#following.then(async (joined) => {
      await joined?.timeline.end(this);
      joined?.leave();
    }));
  }

  async #catchUp(): Promise<void> {
    const joined = await this.#following;
    if (!this.#ending) await joined?.timeline.catchUp();
  }

  async #restartTimer(): Promise<void> {
    if (!(await this.#following) || this.#ending) return;
    this.#stopTimer?.();
    const stop = this.#clock.after(ATTENDED_MS, () => {
      void this.#catchUp().then(() => this.#stopTimer === stop && (this.isAttended = false));
    });
    this.#stopTimer = stop;
  }
}
