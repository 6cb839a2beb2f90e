// Installs the dependencies when they are missing or older than the lock file,
// so that each npm script works on a fresh clone.
import { spawnSync } from "node:child_process";
import { statSync } from "node:fs";

const modified = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (!modified("node_modules/esbuild") || modified("node_modules/.package-lock.json") < modified("package-lock.json")) {
  // A global install from git passes its own settings down; they would send this install to the global folder.
  const env = Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) => !/^npm_config_(global|location|prefix|omit|dry_run|install_links)$/i.test(name),
    ),
  );
  const { status } = spawnSync("npm ci --include=dev --ignore-scripts --no-audit --no-fund", {
    shell: true,
    env,
    stdio: ["ignore", 2, 2],
    windowsHide: true,
  });
  if (status !== 0) process.exit(status ?? 1);
}
