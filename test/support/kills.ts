import { join } from "node:path";
import { buildSync } from "esbuild";
import { scratch } from "./machine.js";

export function buildKilledStep() {
  const outfile = join(scratch(), "killed.mjs");
  const banner = { js: 'const require = (await import("node:module")).createRequire(import.meta.url);' };
  const entryPoints = ["test/support/killed-step.ts"];
  buildSync({ entryPoints, bundle: true, minify: true, platform: "node", format: "esm", banner, outfile });
  return outfile;
}
