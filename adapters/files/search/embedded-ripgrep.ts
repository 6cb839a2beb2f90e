// The binary's build puts this module in place of adapters/files/search/ripgrep-path.ts.
import embedded from "embedded:ripgrep";
import { join } from "node:path";
import { thisMachine } from "../../system/machine.js";
import { unpackProgram } from "./unpack-program.js";

declare const RIPGREP_SHA256: string;

export function ripgrepPath(): Promise<string> {
  const name = `rg-${RIPGREP_SHA256.slice(0, 16)}${process.platform === "win32" ? ".exe" : ""}`;
  return unpackProgram(embedded, RIPGREP_SHA256, join(thisMachine().stateDir, "tools", name));
}
