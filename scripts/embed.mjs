// Turns a file into a string that the program can import, the same way in every build and in the tests:
//   import text from "./file.css?raw"      the file's text
//   import code from "./file.ts?script"    the file and its imports as one script, with its exports in `exported`
//   import json from "./folder?folder"     its files as JSON: [[name, base64], …]
import { readdir, readFile } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { build } from "esbuild";

const SPECIFIER = /^(\..+)\?(raw|script|folder)$/;

async function bundleScript(file) {
  const { outputFiles } = await build({
    entryPoints: [file],
    bundle: true,
    write: false,
    format: "iife",
    globalName: "exported",
    target: "es2022",
    // A script that runs outside a browser gets Node's own modules from require().
    external: ["node:*"],
    plugins: [embedForEsbuild],
    // A script has no address, so nothing can be loaded from beside it.
    define: { "import.meta.url": "undefined" },
    minify: true,
    logLevel: "warning",
  });
  return outputFiles[0].text;
}

/** A browser drops carriage returns before it hashes a style, so one saved by an editor would break the page. */
const readText = async (file) => (await readFile(file, "utf8")).replaceAll("\r\n", "\n");

async function readFolder(folder) {
  const entryOf = async (name) => [name, await readFile(resolve(folder, name), "base64")];
  return JSON.stringify(await Promise.all((await readdir(folder)).sort().map(entryOf)));
}

const contentOf = (kind, file) => ({ raw: readText, script: bundleScript, folder: readFolder })[kind](file);

export const embedForEsbuild = {
  name: "embed",
  setup(builder) {
    builder.onResolve({ filter: SPECIFIER }, ({ path, resolveDir }) => {
      const [, file, kind] = SPECIFIER.exec(path);
      return { path: resolve(resolveDir, file), suffix: `?${kind}` };
    });
    builder.onLoad({ filter: /./, namespace: "file" }, async ({ path, suffix }) =>
      suffix ? { contents: await contentOf(suffix.slice(1), path), loader: "text" } : undefined,
    );
  },
};

export const embedForVitest = {
  name: "embed",
  enforce: "pre",
  resolveId(specifier, importer) {
    const [, file, kind] = SPECIFIER.exec(specifier) ?? [];
    // The id ends in .js because vitest empties whatever looks like a style sheet.
    return file && `\0embed:${kind}:${resolve(dirname(importer), file)}.js`;
  },
  async load(id) {
    const [, kind, file] = /^\0embed:(\w+):(.+)\.js$/.exec(id) ?? [];
    return file && `export default ${JSON.stringify(await contentOf(kind, file))};`;
  },
};
