import { messageOf } from "../../ports/failure.js";
import type { Surroundings } from "../process/surroundings.js";
import { runDocker } from "./docker.js";
import { findIc } from "./places.js";

const CHECK_DEADLINE_MS = 5000;

/** What would keep the fleet tools from working, each with its fix. It changes nothing and does not run `ic`. */
export async function checkFleet(
  around: Pick<Surroundings, "machine" | "runner">,
): Promise<{ docker?: string; ic?: string }> {
  const problems: { docker?: string; ic?: string } = {};
  await runDocker(around, ["ps", "--quiet"], CHECK_DEADLINE_MS).catch(
    (error: unknown) => (problems.docker = messageOf(error)),
  );
  try {
    findIc(around.machine);
  } catch (error) {
    problems.ic = messageOf(error);
  }
  return problems;
}
