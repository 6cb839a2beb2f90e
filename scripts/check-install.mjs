// Installs the last commit as a user would, from a tarball and from a git URL, and uses each.
// It needs the npm registry.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";

const STEP_DEADLINE_MS = 10 * 60_000;

const CONSUMER = `
import { pair, startAgent, type Agent } from "@intentic/host";
import { Failure, type Machine } from "@intentic/host/ports";
import * as testing from "@intentic/host/testing";

const agent: Agent = await startAgent({ stateDir: "state" });
const { running } = await agent.status();
await agent.stop();
const refusal = await pair({ url: "ftp://sandbox.test", pairingToken: "x", stateDir: "state" })
  .catch((error: unknown) => error);
if (!running || !(refusal instanceof Failure) || Object.keys(testing).length === 0)
  throw new Error("The library does not work.");

// These fail to compile if the types have decayed to any.
// @ts-expect-error
export const platform: Machine["platform"] = "plan9";
// @ts-expect-error
export const wrong = () => startAgent({ stateDir: 1 });
// @ts-expect-error
export const missing = testing.nothingOfThisName;
`;

const root = mkdtempSync(join(tmpdir(), "intentic-install-"));
const [clone, home] = [join(root, "clone"), join(root, "home")];
// npm passes its own settings to a script, and they would point these installs back at the checkout.
const npmEnv = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) => !/^npm_(package|lifecycle|config_(local_|global_)?prefix)/i.test(name),
  ),
);
const userEnv = { PATH: process.env.PATH, HOME: home, TMPDIR: root };

function run(cwd, env, file, ...args) {
  console.log(`$ ${[file, ...args].join(" ")}`);
  return execFileSync(file, args, {
    cwd,
    env,
    encoding: "utf8",
    stdio: ["ignore", "pipe", "inherit"],
    timeout: STEP_DEADLINE_MS,
    windowsHide: true,
  });
}

const npm = (cwd, ...args) => run(cwd, npmEnv, "npm", ...args, "--no-audit", "--no-fund", "--loglevel=error");

function checkCommand(name, ...source) {
  const prefix = join(root, `${name}-global`);
  npm(root, "install", "--global", "--prefix", prefix, ...source);
  const shown = run(home, userEnv, join(prefix, "bin", "intentic-host"), "try", "--once");
  if (!shown.includes("Exit code 0 (success)")) throw new Error(`try --once ran no command:\n${shown}`);
}

function checkLibrary(name, source) {
  const project = join(root, `${name}-project`);
  mkdirSync(project);
  writeFileSync(join(project, "package.json"), '{"type":"module"}');
  writeFileSync(join(project, "use.ts"), CONSUMER);
  npm(project, "install", source, "@types/node@20");
  run(
    project,
    userEnv,
    process.execPath,
    resolve("node_modules/typescript/bin/tsc"),
    "--strict",
    "--module",
    "nodenext",
    "--target",
    "es2023",
    "--types",
    "node",
    "use.ts",
  );
  run(project, userEnv, process.execPath, "use.js");
}

try {
  mkdirSync(home);
  run(".", npmEnv, "git", "clone", "--quiet", ".", clone);
  npm(clone, "pack");
  const tarball = join(
    clone,
    readdirSync(clone).find((name) => name.endsWith(".tgz")),
  );
  const gitUrl = `git+${pathToFileURL(clone).href}`;
  checkCommand("tarball", tarball);
  checkLibrary("tarball", tarball);
  checkCommand("git", "--install-links", gitUrl);
  checkLibrary("git", gitUrl);
  console.log("Both installs work.");
} catch (error) {
  console.error(`error: ${error.message}\n${error.stdout ?? ""}`);
  process.exitCode = 1;
} finally {
  rmSync(root, { recursive: true, force: true });
}
