import { messageOf } from "../../ports/failure.js";
import type { Ports } from "../../ports/ports.js";
import { NOTHING } from "../grant/grant.js";
import { PolicyResolver } from "../grant/policy-resolver.js";
import { movedFolders } from "../grant/resolved-policy.js";
import { movedInWords } from "../grant/wording.js";
import type { LimitEdit } from "../limits/editing.js";
import type { Limits } from "../limits/link-limits.js";

/**
 * Pins the limits that the owner has just set, and gives the lines to show. Typing a folder again keeps its pin, since
 * the owner may not know that its link has changed. Only `--clear` starts afresh.
 */
export async function pinLimits(ports: Ports, limits: Limits, edit: LimitEdit, isForAll: boolean): Promise<string[]> {
  try {
    if (edit.clear) {
      await ports.pins?.update((pins) => ({
        ...pins,
        names: Object.fromEntries(Object.entries(pins.names).filter(([name]) => !edit.add.folders?.includes(name))),
        hiddenLinks: isForAll ? [] : pins.hiddenLinks,
      }));
    }
    const grant = { ...NOTHING, folders: limits.folderLists[0] ?? [] };
    const resolved = await new PolicyResolver(ports).pin({ grant, limits, source: "card" });
    const fault = resolved.pinFault === undefined ? [] : [`Warning: ${resolved.pinFault}`];
    return [...movedFolders(resolved).map(movedInWords), ...fault];
  } catch (error) {
    return [`Warning: ${messageOf(error)}`];
  }
}
