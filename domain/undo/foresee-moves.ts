import { type Change, singly } from "../../ports/history.js";
import { createPace } from "../files/pace.js";
import type { Forecast } from "./forecast.js";
import type { CommandPlan } from "./foresee-command.js";
import { FileForecast } from "./foresee-file.js";
import { type Chosen, sees, type Undoer } from "./request.js";

/** Each move is foreseen like a single one, the last first unless they are made again. */
export async function foreseeMoves(
  undoer: Undoer,
  disk: Forecast,
  { change, only }: Chosen,
  { redo, resuming, avoided }: { redo: boolean; resuming: boolean; avoided: ReadonlySet<string> },
): Promise<CommandPlan> {
  const pace = createPace(undoer.ports.clock, undoer.signal);
  const all = singly(change).map((move, place) => {
    const { path, to = path } = move;
    return { move, place, start: redo ? path : to, end: redo ? to : path };
  });
  const refilled = new Set(all.map(({ end }) => end));
  const standing = redo || change.undoneAt === undefined ? undefined : new Set(change.left);
  const asked = only && new Set(only);
  const [moves, places, left, conflicts, knownTops]: [Change[], number[], number[], string[], string[]] = [
    [],
    [],
    [],
    [],
    [],
  ];
  let withheld = false;
  for (const { move, place, start, end } of redo ? all : all.toReversed()) {
    await pace();
    if (standing && !standing.has(place)) continue;
    const isHidden = !sees(undoer, start) || !sees(undoer, end);
    withheld ||= isHidden;
    if (isHidden || (asked && !asked.has(place)) || avoided.has(start) || avoided.has(end)) {
      left.push(place);
      continue;
    }
    const forecast = new FileForecast(undoer, disk, move, redo);
    // Before the kill, the next move of a chain may have filled the place that this one left.
    if (resuming && refilled.has(start) && (await forecast.isMoved(await disk.look(end)))) continue;
    const tops = disk.isAsToday(end) ? [end] : [];
    const obstacle = await forecast.take();
    (obstacle === undefined ? places : left).push(place);
    if (obstacle !== undefined) conflicts.push(obstacle);
    else {
      moves.push(move);
      knownTops.push(...tops);
    }
  }
  const some = places.length === all.length ? undefined : places;
  return { steps: [], taken: [], staying: [], moves, places: some, left, withheld, conflicts, knownTops };
}
