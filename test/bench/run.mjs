// Node 20 can't run TypeScript, so the benchmark and the soak are bundled first.
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";
import { embedForEsbuild } from "../../scripts/embed.mjs";

const [name] = process.argv.splice(2, 1);
const outfile = resolve(`node_modules/.cache/intentic-host/${name}.mjs`);
await build({
  entryPoints: [`test/bench/${name}.ts`],
  outfile,
  bundle: true,
  plugins: [embedForEsbuild],
  packages: "external",
  platform: "node",
  format: "esm",
  logLevel: "warning",
});
await import(pathToFileURL(outfile).href);
