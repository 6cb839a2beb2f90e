import * as z from "zod/mini";
import type { Container } from "../../ports/docker.js";
import { Failure } from "../../ports/failure.js";
import type { Platform } from "../../ports/machine.js";
import { printable } from "../text/printable.js";

const SHIM_NOTICE = /^Emulate Docker CLI using podman\b/;
const LOG_STAMP = /^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(\.\d+)?(Z|[+-]\d\d:\d\d)(?: |$)/;
const MAX_QUOTED_CHARS = 600;

/** Podman gives `Names` as an array, and older clients have no `State`. */
const psRow = z
  .object({
    Names: z.union([z.string(), z.array(z.string())]),
    Image: z.string(),
    State: z.optional(z.unknown()),
    Status: z.optional(z.string()),
  })
  .check(z.refine(({ State, Status }) => typeof State === "string" || Status !== undefined));

const linesOf = (output: string): string[] =>
  (output === "" ? [] : output.replace(/\n$/, "").split("\n")).filter(
    (line, index) => index > 0 || !SHIM_NOTICE.test(line),
  );

function parseRows(json: string): z.infer<typeof psRow>[] {
  try {
    return z.array(psRow).parse([JSON.parse(json)].flat());
  } catch {
    throw new Failure(
      `The output of \`docker ps\` was not understood: "${printable(json.slice(0, MAX_QUOTED_CHARS))}". ` +
        `Check that \`docker\` on PATH is Docker's client or Podman's shim.`,
    );
  }
}

/** Reads `docker ps --format "{{json .}}"`: an object on each line, or one array of them. */
export function parseContainers(output: string, prefix: string): Container[] {
  const lines = linesOf(output)
    .map((line) => line.trim())
    .filter(Boolean);
  return (lines[0]?.startsWith("[") ? [lines.join("")] : lines)
    .flatMap(parseRows)
    .flatMap(({ Names, Image: image, State, Status = "" }) => {
      const names = (typeof Names === "string" ? Names.split(",") : Names).map((name) => name.replace(/^\//, ""));
      // A name with a slash inside is another container's link to this one.
      const name = names.find((candidate) => candidate.startsWith(prefix) && !candidate.includes("/"));
      const running =
        typeof State === "string" && State !== ""
          ? State.toLowerCase() === "running"
          : /^Up\b(?!.*Paused)/.test(Status);
      return name === undefined ? [] : [{ name, running, image }];
    });
}

/** Puts the two streams of `docker logs --timestamps` back in order, and takes the timestamps off. */
export function mergeLogs(stdout: string, stderr: string): string {
  const entries = [stdout, stderr].flatMap((stream) => {
    let time = { second: 0, fraction: 0 };
    return linesOf(stream).map((line) => {
      const stamp = LOG_STAMP.exec(line);
      if (stamp) time = { second: Date.parse(`${stamp[1]}${stamp[3]}`), fraction: Number(stamp[2] ?? 0) };
      return { ...time, text: line.slice(stamp?.[0].length ?? 0) };
    });
  });
  return entries
    .sort((a, b) => a.second - b.second || a.fraction - b.fraction)
    .map(({ text }) => `${text}\n`)
    .join("");
}

export function explainDockerFailure(platform: Platform, verb: string, code: number | null, stderr: string): Failure {
  const said = printable(
    linesOf(stderr)
      .filter((line) => !LOG_STAMP.test(line))
      .join(" ")
      .trim()
      .slice(-MAX_QUOTED_CHARS),
  );
  const reachedDaemon = said.includes("Error response from daemon");
  if (
    !reachedDaemon &&
    /permission denied while trying to connect|connect: permission denied|pipe.*Access is denied/i.test(said)
  ) {
    const remedy =
      platform === "win32"
        ? "Add this user to the docker-users group"
        : "Add this user to the group that owns it (usually `sudo usermod -aG docker $USER`)";
    return new Failure(
      `Permission was denied on Docker's socket. ${remedy}, then log out and in again. Docker said: ${said}`,
    );
  }
  if (
    !reachedDaemon &&
    /cannot connect to|(failed|unable) to connect to|error during connect|daemon (is not )?running/i.test(said)
  ) {
    const remedy =
      platform === "linux" ? "Start it (`sudo systemctl start docker`, or Docker Desktop)" : "Start Docker Desktop";
    return new Failure(
      `The Docker daemon is not running, or can't be reached. ${remedy} and try again. Docker said: ${said}`,
    );
  }
  return new Failure(
    `\`docker ${verb}\` ` +
      `${code === null ? "was killed" : `exited with code ${code}`}` +
      `${said === "" ? " and gave no reason." : `: ${said}`}`,
  );
}
