// Fails on a source line over the formatter's width. The formatter leaves long strings, comments and regexes whole.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

const { printWidth } = JSON.parse(readFileSync(new URL("../.oxfmtrc.json", import.meta.url), "utf8"));

const files = ["domain", "ports", "adapters", "cli", "scripts"]
  .flatMap((top) => readdirSync(top, { recursive: true }).map((name) => join(top, name)))
  .filter((file) => /\.(ts|m?js|cjs|cs|ps1|css|html|sh)$/.test(file));

for (const file of files) {
  for (const [index, line] of readFileSync(file, "utf8").split(/\r?\n/).entries()) {
    if (line.length <= printWidth) continue;
    console.error(`${file}:${index + 1} has ${line.length} columns; the limit is ${printWidth}.`);
    process.exitCode = 1;
  }
}
