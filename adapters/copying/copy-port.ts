import { join } from "node:path";
import type { CopyPort } from "../../ports/copying.js";
import { fileFailure } from "../files/disk/failures.js";
import { sameButForCase } from "../files/disk/pinned.js";
import { Ledger } from "./ledger.js";
import { DiskSink } from "./sink.js";
import { diskSource } from "./source.js";

/** The computer's end of `intentic-host cp`. */
export function createCopyPort(stateDir: string): CopyPort {
  return {
    source: (top, signal) => diskSource(top.path, (path) => top.reveals(path), signal),
    sink(top, recording) {
      const ledger = new Ledger(stateDir, recording);
      const sink = new DiskSink(top.path, stateDir, recording.signal, ledger);
      return {
        async plan(entries) {
          for (const [{ name }, { path }] of entries)
            if (!sameButForCase(join(top.path, name), path)) throw fileFailure("ELOOP", path);
          return sink.plan(entries.map(([entry]) => entry));
        },
        put: (load) => sink.put(load),
        expects: (name) => sink.expects(name),
        close: () => sink.close().finally(() => ledger.close()),
        get tally() {
          return { entries: ledger.entries, files: sink.files, savedBytes: ledger.savedBytes };
        },
      };
    },
  };
}
