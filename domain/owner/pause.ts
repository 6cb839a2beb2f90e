import type { OwnerLimits } from "../../ports/limits.js";
import type { Tell } from "../../ports/owner.js";
import { pauseNotes } from "../limits/consequences.js";
import { withoutPause, withPause } from "../limits/editing.js";
import { changeLimits, limitedLink } from "./limits.js";
import type { OwnerPorts } from "./owner-ports.js";
import { platformGaps } from "./running.js";

/** When a pause ends: as an ISO time, and as the owner's own clock will show it. */
interface PauseEnd {
  readonly iso: string;
  readonly shown: string;
}

export async function pause(
  ports: OwnerPorts,
  sandbox: string | undefined,
  end: PauseEnd | undefined,
  tell: Tell,
): Promise<void> {
  const link = await limitedLink(ports, sandbox);
  const detail = `Paused ${link ?? "every link"} until ${end ? `${end.shown} or ` : ""}\`intentic-host resume\`.`;
  const apply = (limits: OwnerLimits): OwnerLimits => withPause(limits, link, end?.iso);
  const args = { until: end?.iso };
  const change = { tool: "pause", link, args, detail, narrows: { pause: args }, apply } as const;
  const { before, after } = await changeLimits(ports, change, tell);
  tell(
    detail,
    ...pauseNotes(before, after, link, ports.clock.now()),
    "A pause ends running commands, jobs and input, and what commands left running. " +
      "A sandbox update that has started goes on.",
    ...platformGaps(ports.machine),
  );
}

export async function resume(ports: OwnerPorts, sandbox: string | undefined, tell: Tell): Promise<void> {
  const link = await limitedLink(ports, sandbox);
  const detail = `Resumed ${link ?? "every link"}.`;
  const apply = (limits: OwnerLimits): OwnerLimits => withoutPause(limits, link, ports.clock.now());
  await changeLimits(ports, { tool: "resume", link, args: {}, detail, apply }, tell);
  tell(detail);
}
