// Checks the imports among the folders of adapters/ and of domain/, type imports included:
// each subject imports only those that its DEPS.list names, and no folders form a circle.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";

const RELATIVE_IMPORT = /\b(?:from|import|require)\s*\(?\s*["'`](\.{1,2}\/[^"'`]+)["'`]/g;

function importsIn(layer) {
  const files = readdirSync(layer, { recursive: true }).map((name) => `${layer}/${name.replaceAll("\\", "/")}`);
  return files
    .filter((file) => /\.[cm]?[jt]s$/.test(file))
    .flatMap((file) =>
      [...readFileSync(file, "utf8").matchAll(RELATIVE_IMPORT)].map(([, path]) => ({
        file,
        target: posix.join(posix.dirname(file), path),
      })),
    )
    .filter(({ target }) => target.startsWith(`${layer}/`));
}

/** The folder of a file, cut to `depth` names. */
const folderOf = (file, depth) => posix.dirname(file).split("/").slice(0, depth).join("/");

function undeclared(layer, imports) {
  return imports.flatMap(({ file, target }) => {
    const [from, to] = [folderOf(file, 2), folderOf(target, 2)];
    // A file at the top of a layer is its entrance, and may import every subject.
    if (from === to || from === layer) return [];
    const list = `${from}/DEPS.list`;
    const allowed = existsSync(list) ? readFileSync(list, "utf8").replace(/#.*/g, "").split(/\s+/) : [];
    return allowed.includes(posix.basename(to)) ? [] : [`${file} imports ${target}, which ${list} does not allow.`];
  });
}

function circles(imports, depth) {
  const edges = new Map();
  for (const { file, target } of imports) {
    const [from, to] = [folderOf(file, depth), folderOf(target, depth)];
    if (from !== to) edges.set(from, (edges.get(from) ?? new Set()).add(to));
  }
  const found = [];
  const visited = new Set();
  const visit = (folder, trail) => {
    if (trail.includes(folder)) found.push(`A circle: ${[...trail.slice(trail.indexOf(folder)), folder].join(" -> ")}`);
    if (visited.has(folder)) return;
    visited.add(folder);
    for (const next of edges.get(folder) ?? []) visit(next, [...trail, folder]);
  };
  for (const folder of edges.keys()) visit(folder, []);
  return found;
}

const problems = ["adapters", "domain"].flatMap((layer) => {
  const imports = importsIn(layer);
  if (imports.length === 0) return [`No import was found in ${layer}/, so nothing was checked.`];
  return [...undeclared(layer, imports), ...circles(imports, 2), ...circles(imports, Infinity)];
});
for (const problem of new Set(problems)) console.error(problem);
process.exitCode = problems.length > 0 ? 1 : 0;
