import { thisMachine } from "../../adapters/system/machine.js";
import { limitsFor } from "../limits/link-limits.js";
import { quote } from "../common/text.js";
import { Failure } from "../../ports/failure.js";
import { changeLimits, changeSet, changeSetsFrom, limitedLink } from "./limits.js";
import { assemble } from "../../cli/container.js";
import { localTime, say } from "../../cli/print/output.js";
import { typedDuration } from "../../cli/flags/values.js";

function endOfPause(typed: string | undefined): string | undefined {
  if (typed === undefined) return undefined;
  const duration = typedDuration(typed);
  if (duration === undefined)
    throw new Failure(
      `--for takes a time with its unit, such as 90s, 30m or 2h, not ${quote(typed)}. Nothing was paused.`,
    );
  return new Date(Date.now() + duration).toISOString();
}

export async function pause(typedFor: string | undefined, sandbox: string | undefined): Promise<void> {
  const assembly = assemble(thisMachine());
  const until = endOfPause(typedFor);
  const link = limitedLink(assembly, sandbox);
  const detail = `Paused ${link ?? "every link"} until ${until === undefined ? "" : `${localTime(until)} or `}\`intentic-host resume\`.`;
  await changeLimits(assembly, {
    tool: "pause",
    link,
    args: { until },
    detail,
    apply: (limits) => changeSet(limits, link, (set) => ({ ...set, pause: { until } })),
  });
  say(detail, "A pause ends running commands, jobs and input. A sandbox update that has started goes on.");
}

export async function resume(sandbox: string | undefined): Promise<void> {
  const assembly = assemble(thisMachine());
  const link = limitedLink(assembly, sandbox);
  const detail = `Resumed ${link ?? "every link"}.`;
  await changeLimits(assembly, {
    tool: "resume",
    link,
    args: {},
    detail,
    apply(limits) {
      const resumed = changeSetsFrom(limits, link, (set) => ({ ...set, pause: undefined }));
      if (link === undefined || limitsFor(resumed, link).pausedUntil <= Date.now()) return resumed;
      throw new Failure(
        "Every link is paused, so one can't be resumed alone. Run `intentic-host resume`, then pause the others by name.",
      );
    },
  });
  say(detail);
}
