import { messageOf } from "../../ports/failure.js";
import { runDocker, type DockerDeps } from "./docker.js";
import { findIc } from "./places.js";

const CHECK_DEADLINE_MS = 5000;

/** What would keep the fleet tools from working, each with its fix. It changes nothing and does not run `ic`. */
export async function checkFleet(deps: DockerDeps): Promise<{ docker?: string; ic?: string }> {
  const problems: { docker?: string; ic?: string } = {};
  await runDocker(deps, ["ps", "--quiet"], CHECK_DEADLINE_MS).catch(
    (error: unknown) => (problems.docker = messageOf(error)),
  );
  try {
    findIc(deps.machine);
  } catch (error) {
    problems.ic = messageOf(error);
  }
  return problems;
}
