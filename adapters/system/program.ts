import { realpathSync, statSync } from "node:fs";
import { fileURLToPath } from "node:url";
import manifest from "../../package.json" with { type: "json" };

export const VERSION: string = manifest.version;

/** In the single binary, `argv[1]` is a virtual path that exists only inside this process. */
const IS_BINARY: boolean = /\$bunfs|~BUN/.test(process.argv[1] ?? "");

/** The command that starts this program again. */
export function selfCommand(): { file: string; args: string[] } {
  return { file: process.execPath, args: IS_BINARY ? [] : [realpathSync(process.argv[1] ?? "")] };
}

function programStamp(): string {
  try {
    const { ino, size, mtimeMs } = statSync(IS_BINARY ? process.execPath : (process.argv[1] ?? ""));
    return `${ino} ${size} ${mtimeMs}`;
  } catch {
    return "gone";
  }
}

const STAMP_AT_START = programStamp();

/** Says so if the program on disk is no longer the one that this process runs. */
export function programChange(): string | undefined {
  if (programStamp() === STAMP_AT_START) return undefined;
  return "The program was replaced or removed after this process started. It runs the old one until it is restarted.";
}

export function programPaths(): string[] {
  if (IS_BINARY) return [process.execPath];
  const bundle = /^(.*)[\\/]dist[\\/]/.exec(fileURLToPath(import.meta.url));
  return [process.execPath, ...(bundle ? [`${bundle[1]}/dist`, `${bundle[1]}/node_modules`] : [])];
}
