import { Failure } from "../../../ports/failure.js";
import { findProgram, isProgram } from "../../process/find-program.js";

/** The `rg` that came with this program, or else the one on PATH. */
export async function ripgrepPath(): Promise<string> {
  const shipped = await import("@vscode/ripgrep").then(
    ({ rgPath }) => rgPath,
    () => undefined,
  );
  if (shipped !== undefined && isProgram(shipped)) return shipped;
  const installed = findProgram({ env: process.env, platform: process.platform === "win32" ? "win32" : "linux" }, "rg");
  if (installed === undefined)
    throw new Failure(
      "Searching needs ripgrep, which is missing on this computer. " +
        "Ask the owner to install it, or to reinstall intentic-host with its optional dependencies.",
    );
  return installed;
}
