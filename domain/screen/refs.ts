import type { Control, TreeWindow } from "../../ports/accessibility.js";
import { Failure } from "../../ports/failure.js";
import type { ToolCall } from "../calls/tool.js";

/** Past this, the refs that were listed longest ago go stale. */
const MAX_REFS = 10_000;

export interface Listed {
  readonly ref: string;
  readonly control: Control;
  readonly window: TreeWindow;
}

export const stale = (ref: string): Failure =>
  new Failure(`[${ref}] is stale: that control is gone, hidden or shows something else. Call read_window again.`);

/** A node that comes to show something else is another control. */
export const identityOf = ({ id, role, name, shownAs = name }: Control): string => `${id} ${role} ${shownAs}`;

/** These start with w and a page's with e, so that one of those can't press something on the desktop. */
class WindowRefs {
  readonly #byIdentity = new Map<string, Listed>();
  #issued = 0;

  refFor(control: Control, window: TreeWindow): string {
    const identity = identityOf(control);
    const ref = this.#byIdentity.get(identity)?.ref ?? `w${++this.#issued}`;
    this.#byIdentity.delete(identity);
    this.#byIdentity.set(identity, { ref, control, window });
    const [oldest = ""] = this.#byIdentity.keys();
    if (this.#byIdentity.size > MAX_REFS) this.#byIdentity.delete(oldest);
    return ref;
  }

  find(typed: string): Listed {
    const number = Number(/^\s*\[?w?(\d+)\]?\s*$/i.exec(typed)?.[1]);
    const listed = [...this.#byIdentity.values()].find(({ ref }) => ref === `w${number}`);
    if (listed) return listed;
    if (number >= 1 && number <= this.#issued) throw stale(`w${number}`);
    throw new Failure(
      'No control has that ref. Give one from read_window, such as "w12". Refs of a page are for the browser tools.',
    );
  }
}

const createRefs = (): WindowRefs => new WindowRefs();

export const refsOf = (call: ToolCall): WindowRefs => call.perLink(createRefs);
