import type { CheckpointPort, Project, RunningNote } from "../../ports/checkpoints.js";
import { messageOf } from "../../ports/failure.js";
import type { Lazy } from "../../ports/lazy.js";
import type { PathPermit, Permit } from "../../ports/permit.js";
import { contains, pathRules } from "../paths/path-rules.js";
import { Timeline, type TimelinePorts } from "./timeline.js";
import { Watch } from "./watch.js";

/** Paths whose changes their holder records itself, so that no running command is given them. */
export interface Claim {
  /** Resolves once what commands have changed so far is on record. Without paths, that is in every project. */
  add(paths: readonly string[]): Promise<void>;
  release(): void;
}

interface Busy {
  readonly timeline: Timeline;
  users: number;
  /** On the projects around it or inside it that were busy first. */
  readonly claim: Claim;
  readonly claimed: Promise<void>;
}

/** The projects in which commands are running, on every link. */
export class Projects {
  readonly #ports: TimelinePorts;
  readonly #checkpoints: Lazy<CheckpointPort>;
  readonly #busy = new Map<string, Busy>();
  /** Each with the timelines that it binds. Undefined binds all. */
  readonly #claims = new Map<string[], ReadonlySet<Timeline> | undefined>();

  constructor(ports: TimelinePorts, checkpoints: Lazy<CheckpointPort>) {
    this.#ports = ports;
    this.#checkpoints = checkpoints;
  }

  /** `ready` resolves once the command may start. It never rejects: a command runs with or without a checkpoint. */
  watch(note: RunningNote, folder: PathPermit<"run", "shell">): { watch: Watch; ready: Promise<void> } {
    const watch = new Watch(note, folder, this.#ports.clock);
    const joining = this.#checkpoints()
      .then(async (port) => this.#join(await port.projectAround(folder)))
      .catch((error: unknown) => {
        watch.missed(messageOf(error));
        return undefined;
      });
    return { watch, ready: watch.begin(joining) };
  }

  claim(binds?: ReadonlySet<Timeline>): Claim {
    const held: string[] = [];
    const caughtUp = new Map<Timeline, Promise<void>>();
    return {
      add: async (paths) => {
        const affected = this.#around(paths, binds);
        for (const timeline of affected) if (!caughtUp.has(timeline)) caughtUp.set(timeline, timeline.catchUp());
        await Promise.all(affected.map((timeline) => caughtUp.get(timeline) as Promise<void>));
        this.#claims.set(held, binds);
        for (const path of paths) held.push(path);
      },
      release: () => {
        this.#claims.delete(held);
        if (held.length > 0) for (const timeline of this.#around(held, binds)) void timeline.catchUp(held);
      },
    };
  }

  /** Puts on record what running commands have changed so far, but for paths that another process has recorded. */
  async catchUp(except: readonly string[] = []): Promise<void> {
    await Promise.all(this.#around([]).map((timeline) => timeline.catchUp(except)));
  }

  /** Records what changed under commands whose process was killed. The owner may have worked there since. */
  async recover(permit: Permit<"write">): Promise<void> {
    for (const { project, running: note } of await (await this.#checkpoints()).interrupted()) {
      const { timeline, leave } = await this.#join(project);
      const missed = (why: string): void => this.#ports.log(`An interrupted command has no checkpoint: ${why}.`);
      const runner = { note, permit, isAttended: false, hasEnded: true, couldChange: () => true, found() {}, missed };
      timeline.adopt(runner);
      await timeline.end(runner);
      leave();
    }
  }

  #around(paths: readonly string[], among?: ReadonlySet<Timeline>): Timeline[] {
    const rules = pathRules(this.#ports.machine.platform);
    const touches = ({ project: { root } }: Timeline): boolean =>
      paths.length === 0 || paths.some((path) => contains(rules, root, path) || contains(rules, path, root));
    return [...this.#busy.values()]
      .map(({ timeline }) => timeline)
      .filter((timeline) => (among?.has(timeline) ?? true) && touches(timeline));
  }

  async #join(project: Project): Promise<{ timeline: Timeline; leave: () => void }> {
    const busy = this.#busy.get(project.root) ?? this.#open(project);
    busy.users++;
    await busy.claimed;
    const leave = (): void => {
      if (--busy.users > 0) return;
      this.#busy.delete(project.root);
      busy.claim.release();
    };
    return { timeline: busy.timeline, leave };
  }

  #open(project: Project): Busy {
    const claim = this.claim(new Set(this.#around([project.root])));
    const timeline: Timeline = new Timeline(project, this.#ports, () =>
      [...this.#claims].flatMap(([paths, binds]) => ((binds?.has(timeline) ?? true) ? paths : [])),
    );
    const busy = { timeline, users: 0, claim, claimed: claim.add([project.root]) };
    this.#busy.set(project.root, busy);
    return busy;
  }
}
