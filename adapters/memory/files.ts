import type { FilePorts } from "../../ports/fs.js";
import type { PathPort } from "../../ports/paths.js";
import { realPathOn } from "../files/paths/real-path.js";
import { MemoryDisk } from "./disk.js";
import { createMemoryFs } from "./fs.js";
import { createMemoryHistory } from "./history.js";
import { createMemorySearch } from "./search.js";
import type { MemorySurroundings } from "./surroundings.js";

export interface MemoryFilePorts extends FilePorts {
  readonly paths: PathPort;
  readonly disk: MemoryDisk;
}

export function memoryFilePorts(around: MemorySurroundings): MemoryFilePorts {
  const { machine, clock } = around;
  const disk = new MemoryDisk(machine.platform, () => clock.now());
  disk.makeFolder(machine.home);
  return {
    disk,
    fs: createMemoryFs(disk, machine.stateDir),
    history: createMemoryHistory(disk, around),
    search: async () => createMemorySearch(disk),
    fitImage: async () => (await import("../images/fit-image.js")).fitImage,
    paths: {
      realPath: (path, followLast) => realPathOn(disk, disk.paths, path, followLast),
      async *descendants(folder) {
        yield* disk.descendants(folder);
      },
    },
  };
}
