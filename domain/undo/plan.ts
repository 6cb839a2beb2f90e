import { Failure } from "../../ports/failure.js";
import { type Change, placesIn } from "../../ports/history.js";
import { pathRules } from "../paths/path-rules.js";
import { Forecast } from "./forecast.js";
import { type CommandPlan, foreseeCommand } from "./foresee-command.js";
import { FileForecast } from "./foresee-file.js";
import { foreseeMoves } from "./foresee-moves.js";
import type { Undoer, UndoRequest } from "./request.js";
import { isShown, type Selection } from "./selection.js";

export interface Part {
  readonly change: Change;
  readonly command?: CommandPlan;
}

export interface Plan {
  readonly parts: readonly Part[];
  /** The paths that somebody else has changed, which the parts do without. */
  readonly conflicts: readonly string[];
  readonly withheld: boolean;
}

/** Takes the whole selection on a forecast of the disk. */
export async function plan(undoer: Undoer, selection: Selection, { dryRun, skipChanged }: UndoRequest): Promise<Plan> {
  const { redo, resumed } = selection;
  const { sight, ports, signal } = undoer;
  const chosen = [];
  for (const each of selection.chosen) if (await isShown(undoer, each.change)) chosen.push(each);
  let withheld = chosen.length < selection.chosen.length;
  // A file tool's change checks itself as it is undone, so alone it needs no forecast.
  if (
    chosen.length <= 1 &&
    chosen.every(({ change }) => placesIn(change) === undefined) &&
    !redo &&
    !dryRun &&
    !skipChanged
  )
    return { parts: chosen.filter(({ change }) => change.undoneAt === undefined), conflicts: [], withheld };
  if (!ports.fs.tree || !sight)
    throw new Failure("This file system can undo only one change of a file tool at a time.");

  const disk = new Forecast(ports.fs.tree, sight, pathRules(ports.machine.platform));
  const avoided = new Set<string>();
  const parts: Part[] = [];
  for (const each of chosen) {
    signal.throwIfAborted();
    const { change } = each;
    if (!redo && change.undoneAt !== undefined && !change.left) continue;
    if (placesIn(change) !== undefined) {
      const foresee = change.moves ? foreseeMoves : foreseeCommand;
      const command = await foresee(undoer, disk, each, { redo, resuming: resumed !== undefined, avoided });
      for (const path of command.conflicts) avoided.add(path);
      withheld ||= command.withheld;
      parts.push({ change, command });
    } else if (!avoided.has(change.path) && !avoided.has(change.to ?? change.path)) {
      const obstacle = await new FileForecast(undoer, disk, change, redo).take();
      if (obstacle === undefined) parts.push({ change });
      else avoided.add(obstacle);
    }
  }
  return { parts, conflicts: [...avoided], withheld };
}
