import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { chmodSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";
import { bundleOptions } from "./bundle-options.mjs";

const BIN = "dist/intentic-host.js";

/**
 * Built together, the agent would be cut into a file for each part that some command shares, and each file slows its
 * start.
 */
const entriesApart = {
  name: "entries-apart",
  setup: (builder) =>
    builder.onResolve({ filter: /^\.\/(command-line|foreground)\.js$/ }, ({ path }) => ({
      path: path.replace("./", "./cli/"),
      external: true,
    })),
};

/**
 * Files share a chunk when the same imports reach them. So each part that loads late is made to reach all that the
 * agent starts with, which then loads as a few files and not forty.
 */
const startInOneChunk = {
  name: "start-in-one-chunk",
  setup(builder) {
    const start = ["cli/foreground.ts", "adapters/daemon/transport.ts"].map((path) => resolve(path));
    builder.onResolve({ filter: /^\./ }, ({ kind, path, resolveDir, importer }) => {
      if (kind !== "dynamic-import" || importer.includes("node_modules")) return undefined;
      return { path: resolve(resolveDir, path).replace(/\.js$/, ".ts"), namespace: "late" };
    });
    builder.onLoad({ filter: /./, namespace: "late" }, ({ path }) => ({
      contents: [
        ...start.map((file) => `import ${JSON.stringify(file)};`),
        `export * from ${JSON.stringify(path)};`,
      ].join(""),
      resolveDir: ".",
    }));
  },
};

/** Writes the pack that `keepProgram` falls back on. It is named by its content, so no other build overwrites it. */
function packChunks() {
  const announceImports = (path) => {
    const source = readFileSync(path, "utf8").replace(
      /\bimport\(("\.\.?\/[^"]+\.js")\)/g,
      "import(globalThis.beforeChunk?.($1,import.meta.url)??$1)",
    );
    writeFileSync(path, source);
    return source;
  };
  const chunks = readdirSync("dist/cli", { recursive: true })
    .map((name) => join("cli", name))
    .filter((path) => path.endsWith(".js"))
    .map((path) => [path.replaceAll("\\", "/"), announceImports(join("dist", path))]);
  const pack = gzipSync(JSON.stringify(chunks));
  const name = `chunks-${createHash("sha256").update(pack).digest("hex").slice(0, 12)}.json.gz`;
  writeFileSync(join("dist", name), pack);
  writeFileSync(BIN, announceImports(BIN).replace("CHUNK_PACK_NAME", name));
}

function isFresh() {
  const built = statSync(BIN, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const sources = ["domain", "ports", "adapters", "cli", "scripts"].flatMap((top) =>
    readdirSync(top, { recursive: true }).map((name) => join(top, name)),
  );
  return [...sources, "package.json", "package-lock.json"].every((path) => statSync(path).mtimeMs < built);
}

if (!(process.argv.includes("--if-stale") && isFresh())) {
  rmSync("dist", { recursive: true, force: true });
  await build({
    ...bundleOptions,
    entryPoints: { index: "cli/library.ts", ports: "ports/public.ts", testing: "adapters/memory/public.ts" },
    outdir: "dist/lib",
  });
  const types = spawnSync(
    process.execPath,
    [
      "node_modules/typescript/bin/tsc",
      "--declaration",
      "--emitDeclarationOnly",
      "--noCheck",
      "--outDir",
      "dist/types",
    ],
    { stdio: ["ignore", 2, 2], windowsHide: true },
  );
  if (types.status !== 0) process.exit(types.status ?? 1);
  await build({ ...bundleOptions, entryPoints: ["cli/command-line.ts"], outdir: "dist/cli" });
  await build({
    ...bundleOptions,
    entryPoints: ["cli/foreground.ts"],
    outdir: "dist/cli",
    plugins: [...bundleOptions.plugins, startInOneChunk],
  });
  await build({
    ...bundleOptions,
    entryPoints: { "intentic-host": "cli/main.ts" },
    outdir: "dist",
    plugins: [...bundleOptions.plugins, entriesApart],
  });
  packChunks();
  chmodSync(BIN, 0o755);
}
