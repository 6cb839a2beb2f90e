import type { Attendant } from "../../ports/confinement.js";

const MAX_NOTES = 8;
const MORE = "There were more network notes than fit here. The owner's audit log names blocked hosts.";

function add(notes: Set<string>, note: string): void {
  notes.add(notes.size < MAX_NOTES || notes.has(note) ? note : MORE);
}

/** A connection does not say which command made it, so each that is running hears. With none, the next one does. */
export class Notes {
  readonly #listeners = new Set<Set<string>>();
  #unheard = new Set<string>();

  get hasListeners(): boolean {
    return this.#listeners.size > 0;
  }

  tell(note: string): void {
    for (const notes of this.hasListeners ? this.#listeners : [this.#unheard]) add(notes, note);
  }

  /** `look` brings the network's state up to date, and gives notes for this command alone. */
  attend(look: () => Promise<readonly string[]>): Attendant {
    const pending = this.#unheard;
    this.#unheard = new Set();
    this.#listeners.add(pending);
    const said = new Set<string>();
    let lastLook: Promise<void> | undefined;
    const update = async (): Promise<void> => (await look()).forEach((note) => add(pending, note));
    return {
      notes: async () => {
        await (lastLook ?? update());
        const fresh = [...pending].filter((note) => !said.has(note));
        pending.clear();
        if (said.size > 100 * MAX_NOTES) said.clear();
        for (const note of fresh) said.add(note);
        return fresh;
      },
      close: () => {
        lastLook ??= update().finally(() => this.#listeners.delete(pending));
      },
    };
  }
}
