import { existsSync, openSync, readFileSync } from "node:fs";
import modules from "node:module";

/** The build puts in the name of a file that holds every chunk, and has each `import()` call `beforeChunk` first. */
const PACK = "CHUNK_PACK_NAME";

/** Node's module hooks, which run in a thread of their own. */
const HOOKS = `
import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
let sources;
export function initialize({ pack, base }) {
  const chunks = JSON.parse(gunzipSync(typeof pack === "number" ? readFileSync(pack) : pack));
  sources = new Map(chunks.map(([path, source]) => [new URL(path, base).href, source]));
}
export function resolve(name, context, next) {
  const url = name.startsWith(".") && new URL(name, context.parentURL).href;
  return sources.has(url) ? { url, shortCircuit: true } : next(name, context);
}
export function load(url, context, next) {
  return sources.has(url) ? { format: "module", source: sources.get(url), shortCircuit: true } : next(url, context);
}`;

/**
 * Keeps the chunks that load on first use within reach after an upgrade or a removal has taken their files. It costs
 * one open descriptor until then. The single binary has no pack, and needs none.
 */
export function keepProgram(base: string): void {
  const file = new URL(PACK, base);
  if (!existsSync(file)) return;
  // On Windows an open file would keep npm from moving the folder.
  const pack = process.platform === "win32" ? readFileSync(file) : openSync(file, "r");
  let hooked = false;
  const beforeChunk = (chunk: string, importer: string): string => {
    if (hooked || (existsSync(file) && existsSync(new URL(chunk, importer)))) return chunk;
    hooked = true;
    modules.register(`data:text/javascript,${encodeURIComponent(HOOKS)}`, { data: { pack, base } });
    return chunk;
  };
  Object.assign(globalThis, { beforeChunk });
}
