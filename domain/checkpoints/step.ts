import type { Access, PathPermit } from "../../ports/permit.js";
import { maskSecrets } from "../audit/secrets.js";
import { shorten } from "../common/text.js";
import type { Claim, Projects } from "./projects.js";
import type { ChangeWatch } from "./watch.js";

const COMMAND_CHARS = 500;

export const NO_WATCH: ChangeWatch = { attend: async () => {}, news: async () => "", end: async () => {} };

interface Call {
  readonly link: string;
  readonly id: string;
  readonly command: unknown;
  /** False when the owner has switched checkpoints off. */
  readonly isOn: boolean;
}

/** The checkpoint step of one call. What it is allowed decides what is done, so no tool can leave it out. */
export class CheckpointStep {
  readonly #projects: Projects;
  readonly #call: Call;
  #claim: Claim | undefined;
  #watch: ChangeWatch | undefined;
  #isReady = false;

  constructor(projects: Projects, call: Call) {
    this.#projects = projects;
    this.#call = call;
  }

  /** Resolves once the call may use these permits. */
  async before(permits: readonly PathPermit<Access>[], mayWrite: boolean): Promise<void> {
    const { link, id, command, isOn } = this.#call;
    const folder = permits.find(({ access }) => access === "run") as PathPermit<"run", "shell"> | undefined;
    // Whatever changes beside a browser, or a command that can write nothing, is somebody else's.
    if (folder && typeof command === "string" && isOn && folder.confinement?.writable !== false) {
      const note = { link, call: id, command: shorten(maskSecrets(command), COMMAND_CHARS) };
      const { watch, ready } = this.#projects.watch(note, folder);
      this.#watch = watch;
      await ready;
      this.#isReady = true;
    } else if (mayWrite) {
      this.#claim ??= this.#projects.claim();
      await this.#claim.add(permits.filter(({ access }) => access !== "read").map(({ path }) => path));
    }
  }

  /** For a command that outlives its call. Whoever takes the watch ends it. */
  handOver(): ChangeWatch {
    const watch = this.#watch ?? NO_WATCH;
    this.#watch = undefined;
    return watch;
  }

  /** Resolves to a line on what a command changed, or an empty one. Never rejects. */
  after(): Promise<string> {
    this.#claim?.release();
    const watch = this.handOver();
    const ending = watch.end();
    // A call that was ended before its command started has changed nothing, and need not wait.
    return this.#isReady ? ending.then(() => watch.news()) : Promise.resolve("");
  }
}
