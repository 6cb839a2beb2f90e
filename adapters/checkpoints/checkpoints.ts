import { readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { CheckpointPort, Project, RunningNote } from "../../ports/checkpoints.js";
import { isOnLocalDisk } from "../files/paths/local-disk.js";
import { projectRoot } from "./project-root.js";
import { type ScannerDeps, ScannerProcess, TooLarge } from "./scanner-process.js";
import { isAbandoned, RUNNING, shelves } from "./store.js";

/** Finding out again that a whole home folder is too large would hold up every command. */
const TOO_LARGE_FOR_MS = 10 * 60_000;

export function createCheckpoints(deps: ScannerDeps): CheckpointPort {
  const { home, stateDir } = deps.machine;
  const scanner = new ScannerProcess(deps);
  const tooLarge = new Map<string, TooLarge>();

  const projectAt = (root: string): Project => ({
    root,
    keep: (id, except) => scanner.ask("keep", root, id, except),
    async scan(options) {
      const known = tooLarge.get(root);
      if (known) throw known;
      return scanner.ask("scan", root, options).catch((error: unknown) => {
        if (error instanceof TooLarge) {
          tooLarge.set(root, error);
          setTimeout(() => tooLarge.delete(root), TOO_LARGE_FOR_MS).unref();
        }
        throw error;
      });
    },
  });

  return {
    async projectAround(folder) {
      let ceiling = folder.path;
      while (dirname(ceiling) !== ceiling && folder.reveals(dirname(ceiling))) ceiling = dirname(ceiling);
      const where = [folder.path, ceiling, home] as const;
      return projectAt(isOnLocalDisk(folder.path) ? projectRoot(...where) : await scanner.ask("root", ...where));
    },

    async interrupted() {
      const found = [];
      for (const { path } of shelves(stateDir).filter(isAbandoned)) {
        const note = (await readFile(join(path, RUNNING), "utf8")
          .then(JSON.parse)
          .catch(() => undefined)) as { root: string; running: RunningNote } | undefined;
        if (note) found.push({ project: projectAt(note.root), running: note.running });
      }
      return found;
    },
  };
}
