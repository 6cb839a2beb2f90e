import type { Clock } from "../../ports/clock.js";
import { shorten } from "../common/text.js";
import { isoTime } from "../common/time.js";
import type { Work } from "../grant/work.js";
import type { Running } from "../running/running.js";
import type { CallRecord } from "./call-record.js";
import type { Hold, Shown } from "./tool.js";

const MAX_SHOWN_CHARS = 2000;

/** Lists a call's work in `ps`. */
export function show(clock: Clock, record: CallRecord, work: Work, shown: Shown): void {
  const { tree, command = String(record.args["command"]), ...what } = shown;
  const { call: id, sandbox } = record.subject;
  const startedAt = work.listing?.entry.startedAt ?? isoTime(clock);
  const cwd = work.admissions.flatMap(({ targets }) => targets).find(({ access }) => access === "run")?.real;
  const entry = { id, sandbox, ...what, command: shorten(command, MAX_SHOWN_CHARS), startedAt, cwd };
  work.listing = { entry };
  tree?.note({ entry });
}

/** A tool's handle on work that outlasts its call. */
export function holdOn(clock: Clock, record: CallRecord, work: Work, running: Running): Hold {
  return {
    get signal() {
      return work.signal;
    },
    show: (what) => show(clock, record, work, what),
    showRemains(remains) {
      work.listing = work.listing && remains && { entry: { ...work.listing.entry, kind: "leftover" }, remains };
    },
    endRemains: async (why) => {
      const { listing } = work;
      if (listing?.remains) await running.endLeftover(listing.entry, listing.remains, why);
    },
    release: () => work.release(),
  };
}
