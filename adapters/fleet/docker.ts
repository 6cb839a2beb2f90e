import type { DockerPort } from "../../ports/docker.js";
import { Failure } from "../../ports/failure.js";
import { findProgram } from "../process/find-program.js";
import type { Machine } from "../../ports/machine.js";
import type { ProcessRunner } from "../process/runner.js";
import { explainDockerFailure, mergeLogs, parseContainers } from "./docker-output.js";
import { fleetEnvironment } from "./places.js";

export interface DockerDeps {
  readonly machine: Machine;
  readonly runner: ProcessRunner;
}

const READ_DEADLINE_MS = 25_000;
/** A container may set a long grace period for its stop. */
const CHANGE_DEADLINE_MS = 5 * 60_000;
const MAX_OUTPUT_MIB = 32;

export async function runDocker(
  { machine, runner }: DockerDeps,
  args: readonly string[],
  timeoutMs: number,
  signal?: AbortSignal,
): Promise<{ stdout: string; stderr: string }> {
  const env = fleetEnvironment(machine);
  const file = findProgram({ platform: machine.platform, env }, "docker");
  if (file === undefined)
    throw new Failure(
      "docker was not found on this agent's PATH. Install Docker, or Podman with its docker shim. " +
        "If it is installed, restart the agent from a terminal where `docker` works.",
    );
  const [verb = ""] = args;
  const result = await runner.run({
    file,
    args,
    env,
    timeoutMs,
    signal,
    cwd: machine.home,
    maxBytes: MAX_OUTPUT_MIB * 1024 * 1024,
  });
  if (result.cutShort === "signal") signal?.throwIfAborted();
  if (result.cutShort === "deadline")
    throw new Failure(
      `\`docker ${verb}\` did not answer within ${timeoutMs / 1000} s. ` +
        `The Docker daemon may be starting or stuck: wait, or restart it.`,
    );
  if (result.cutShort === "overflow")
    throw new Failure(
      `\`docker ${verb}\` printed more than ${MAX_OUTPUT_MIB} MiB.${verb === "logs" ? " Ask for fewer lines." : ""}`,
    );
  const stderr = result.stderr.toString();
  if (result.code !== 0) throw explainDockerFailure(machine.platform, verb, result.code, stderr);
  return { stdout: result.stdout.toString(), stderr };
}

export function createDocker(deps: DockerDeps): DockerPort {
  return {
    async list(_permit, prefix, signal) {
      // This format alone would make the daemon measure each container's files, which can take minutes.
      const args = ["ps", "--all", "--size=false", "--filter", `name=${prefix}`, "--format", "{{json .}}"];
      return parseContainers((await runDocker(deps, args, READ_DEADLINE_MS, signal)).stdout, prefix);
    },
    async act(_permit, verb, container, signal) {
      await runDocker(deps, [verb, container], CHANGE_DEADLINE_MS, signal);
    },
    async logs(_permit, container, lines, signal) {
      const { stdout, stderr } = await runDocker(
        deps,
        ["logs", "--timestamps", "--tail", String(lines), container],
        READ_DEADLINE_MS,
        signal,
      );
      return mergeLogs(stdout, stderr);
    },
  };
}
