import type { DocumentsPort } from "../../ports/documents.js";
import type { FilePorts } from "../../ports/fs.js";
import { type Lazy, lazy } from "../../ports/lazy.js";
import type { PathPort } from "../../ports/paths.js";
import type { History } from "../../ports/released.js";
import { realPathOn } from "../files/paths/real-path.js";
import { MemoryDisk } from "./disk.js";
import { createMemoryFs } from "./fs.js";
import { createMemoryHistory } from "./history.js";
import { createMemorySearch } from "./search.js";
import type { MemoryDeps } from "./deps.js";

export interface MemoryFilePorts extends FilePorts {
  readonly history: History;
  readonly documents?: Lazy<DocumentsPort>;
  readonly paths: PathPort;
  readonly disk: MemoryDisk;
}

export function memoryFilePorts(deps: MemoryDeps): MemoryFilePorts {
  const { machine, clock } = deps;
  const disk = new MemoryDisk(machine.platform, () => clock.now());
  disk.makeFolder(machine.home);
  return {
    disk,
    fs: createMemoryFs(disk, machine.stateDir),
    history: createMemoryHistory(disk, deps),
    search: async () => createMemorySearch(disk),
    fitImage: async () => (await import("../images/fit-image.js")).fitImage,
    documents: lazy(async () => (await import("../documents/documents.js")).createDocuments()),
    paths: {
      realPath: (path, followLast) => realPathOn(disk, disk.paths, path, followLast),
      async *descendants(folder) {
        yield* disk.descendants(folder);
      },
    },
  };
}
