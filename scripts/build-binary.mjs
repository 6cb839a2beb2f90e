// Builds release/intentic-host-<target>: every target, or those named as arguments (`native` is this computer's).
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import {
  copyFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { isBuiltin } from "node:module";
import { join, resolve } from "node:path";
import { build } from "esbuild";
import { bundleOptions } from "./bundle-options.mjs";
import { signAdHoc } from "./sign-ad-hoc.mjs";

const BUN_VERSION = "1.5.0";
const RIPGREP_VERSION = JSON.parse(readFileSync("node_modules/@vscode/ripgrep/package.json", "utf8")).version;
const CACHE = resolve("node_modules/.cache/intentic-host");
const STEP_DEADLINE_MS = 10 * 60_000;

const TARGETS = {
  "linux-amd64": { node: "linux-x64", bun: "linux-x64" },
  "linux-arm64": { node: "linux-arm64", bun: "linux-aarch64" },
  "windows-amd64": { node: "win32-x64", bun: "windows-x64", suffix: ".exe" },
  "windows-arm64": { node: "win32-arm64", bun: "windows-aarch64", suffix: ".exe" },
  // Bun signs its arm64 output anew, but leaves its own signature, no longer true, on this one.
  "darwin-amd64": { node: "darwin-x64", bun: "darwin-x64", finish: (program) => signAdHoc(program, "intentic-host") },
  "darwin-arm64": { node: "darwin-arm64", bun: "darwin-aarch64" },
};
const NATIVE = Object.keys(TARGETS).find((name) => TARGETS[name].node === `${process.platform}-${process.arch}`);

function run(what, file, args, options) {
  const { status, error } = spawnSync(file, args, {
    stdio: ["ignore", "ignore", 2],
    timeout: STEP_DEADLINE_MS,
    windowsHide: true,
    ...options,
  });
  if (status !== 0) throw new Error(`${what} failed${error ? `: ${error.message}` : "; the cause is above"}.`);
}

/** A program from a platform's npm package. Bun is too large to be a dependency that every clone installs. */
function fetchProgram(name, version, program) {
  const kept = join(CACHE, `${name.replace("/", "-")}-${version}-${program}`);
  if (existsSync(kept)) return kept;
  const draft = mkdtempSync(join(CACHE, "fetch-"));
  try {
    // --force, because the package may be for another platform.
    run(
      `Fetching ${name}`,
      `npm install --prefix . --force --no-save --ignore-scripts --no-audit --no-fund --loglevel=error ` +
        `${name}@${version}`,
      [],
      { shell: true, cwd: draft },
    );
    renameSync(join(draft, "node_modules", name, "bin", program), kept);
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
  return kept;
}

const fetchBun = ({ bun, suffix = "" }) => fetchProgram(`@oven/bun-${bun}`, BUN_VERSION, `bun${suffix}`);

// Bun looks for a module that is not in the binary in the current folder, where a sandbox may have written it.
const BUILTINS_ONLY = `import{createRequire as __createRequire,isBuiltin as __isBuiltin}from"node:module";
const __load=__createRequire(import.meta.url);
const require=(id)=>{if(!__isBuiltin(id))
throw Object.assign(new Error(id+" is not part of the binary"),{code:"MODULE_NOT_FOUND"});return __load(id)};`;

const leaveOutExternals = {
  name: "leave-out-externals",
  setup(builder) {
    builder.onResolve({ filter: new RegExp(`^(${bundleOptions.external.join("|")})$`) }, ({ path }) => ({
      path,
      namespace: "left-out",
    }));
    builder.onLoad({ filter: /./, namespace: "left-out" }, ({ path }) => ({
      contents: `module.exports = {}; throw new Error("${path} is not part of the binary");`,
    }));
  },
};

/**
 * esbuild resolves the imports, as for the Node build.
 * Left to Bun, `ws` would become its own shim, which has no frame limit.
 */
async function bundle(stage, ripgrep) {
  const embedRipgrep = {
    name: "embed-ripgrep",
    setup(builder) {
      builder.onResolve({ filter: /\/ripgrep-path\.js$/ }, () => ({
        path: resolve("adapters/files/search/embedded-ripgrep.ts"),
      }));
      builder.onResolve({ filter: /^embedded:ripgrep$/ }, () => ({ path: "./rg.bin", external: true }));
    },
  };
  copyFileSync(ripgrep, join(stage, "rg.bin"));
  const { metafile } = await build({
    ...bundleOptions,
    entryPoints: { "intentic-host": "cli/main.ts" },
    outdir: stage,
    chunkNames: "[name]-[hash]",
    define: { RIPGREP_SHA256: JSON.stringify(createHash("sha256").update(readFileSync(ripgrep)).digest("hex")) },
    banner: { js: BUILTINS_ONLY },
    plugins: [...bundleOptions.plugins, embedRipgrep, leaveOutExternals],
    metafile: true,
  });
  const imports = Object.values(metafile.outputs).flatMap((output) => output.imports);
  const loose = imports.find(
    ({ path, kind, external }) => external && kind !== "require-call" && !isBuiltin(path) && path !== "./rg.bin",
  );
  if (loose)
    throw new Error(
      `${loose.path} would be loaded from the current folder. Bundle it, or list it in bundle-options.mjs.`,
    );
}

async function compile(name) {
  const target = TARGETS[name];
  const { node, bun, suffix = "", finish = (program) => program } = target;
  const file = `intentic-host-${name}${suffix}`;
  const stage = mkdtempSync(join(CACHE, "stage-"));
  try {
    await bundle(stage, fetchProgram(`@vscode/ripgrep-${node}`, RIPGREP_VERSION, `rg${suffix}`));
    const flags = [
      ["--compile", `--target=bun-${bun}`, `--compile-executable-path=${fetchBun(target)}`],
      ["--minify", "--bytecode", "--format=esm", "--splitting"],
      // See adapters/system/jit.ts.
      ["--compile-jit-policy=100"],
      // A .env or bunfig.toml in whatever folder is current must not configure the agent.
      ["--no-compile-autoload-dotenv", "--no-compile-autoload-bunfig"],
    ];
    run("Compiling", fetchBun(TARGETS[NATIVE]), ["build", ...flags.flat(), `--outfile=${file}`, "./intentic-host.js"], {
      cwd: stage,
    });
    // Renamed into place, because a binary that is running can't be written to.
    writeFileSync(join("release", `${file}.tmp`), finish(readFileSync(join(stage, file))), { mode: 0o755 });
    renameSync(join("release", `${file}.tmp`), join("release", file));
    console.log(`release/${file}`);
  } finally {
    rmSync(stage, { recursive: true, force: true });
  }
}

const asked = process.argv
  .slice(2)
  .map((name) => name.replace(/^--/, ""))
  .map((name) => (name === "native" ? NATIVE : name));
if (!NATIVE || asked.some((name) => !Object.hasOwn(TARGETS, name))) {
  console.error(
    `error: ${NATIVE ? "Unknown target." : "Bun does not run on this computer."} The targets are: native, ` +
      `${Object.keys(TARGETS).join(", ")}.`,
  );
  process.exit(1);
}
for (const folder of [CACHE, "release"]) mkdirSync(folder, { recursive: true });
for (const name of new Set(asked.length > 0 ? asked : [NATIVE, ...Object.keys(TARGETS)])) {
  await compile(name).catch((error) => {
    const required = asked.length > 0 || name === NATIVE;
    console.error(`${required ? "error:" : "Skipped"} ${name}: ${error.message}`);
    if (required) process.exit(1);
  });
}
