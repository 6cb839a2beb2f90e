import { Failure } from "../../ports/failure.js";
import type { Tell } from "../../ports/owner.js";
import { MIB } from "../common/bytes.js";
import type { OwnerPorts } from "./owner-ports.js";
import { listRunning } from "./running.js";

/** Lists, or clears, the private home and /tmp of each link's confined commands. */
export async function caches(ports: OwnerPorts, link: string | undefined, clear: boolean, tell: Tell): Promise<void> {
  const found = (await (await ports.caches()).list()).filter((cache) => (link ?? cache.link) === cache.link);
  if (found.length === 0) return tell("Confined commands have left nothing.");
  const running = clear ? (await listRunning(ports)).entries : [];
  const busy = found.find((cache) => running.some(({ sandbox }) => sandbox === cache.link));
  if (busy)
    throw new Failure(
      `Nothing was cleared, because ${busy.link} has work running. End it with \`intentic-host stop\` or \`pause\`.`,
    );
  for (const cache of found) {
    if (clear) await cache.clear();
    tell(`${cache.link}: ${Math.ceil(cache.bytes / MIB)} MiB${clear ? " cleared" : ""}`);
  }
}
