import type { LinkStatus } from "../link/link-keeper.js";
import { quote } from "../common/text.js";
import { type Finding, finding } from "./finding.js";
import type { OwnerPorts } from "./owner-ports.js";

/** Only the sandbox can judge a token, and asking it would replace the live socket. So this is its last word. */
function tokenVerdict({ state, lastError }: LinkStatus, running: boolean): Finding {
  if (state === "online") return { check: "token", grade: "ok", detail: "Accepted: the link is online." };
  if (state === "revoked") return { check: "token", grade: "FAIL", detail: lastError ?? "It was revoked." };
  if (!running)
    return {
      check: "token",
      grade: "note",
      detail: "It was not refused when last tried. The agent must run to try it again.",
    };
  return {
    check: "token",
    grade: lastError === undefined ? "note" : "FAIL",
    detail: `The link is ${state}. ${lastError ?? "The sandbox has not judged the token yet."}`,
  };
}

export async function checkLink(ports: OwnerPorts, link: LinkStatus, running: boolean): Promise<Finding[]> {
  const unclear =
    link.unclearFolders.length > 0
      ? `Not understood as a full path: ${link.unclearFolders.map(quote).join(", ")}. ` +
        `Correct it on this computer's card.`
      : undefined;
  const hops = await (await ports.diagnostics()).probeHops(link.sandboxUrl);
  return [
    finding("config", unclear, true, `Linked as ${link.id}.`),
    ...hops.map(({ hop, ok, detail }) => finding(hop, ok ? undefined : detail, true, detail)),
    tokenVerdict(link, running),
    ...(link.paused ? [finding("pause", "Calls are refused until `intentic-host resume`.", false, "")] : []),
  ];
}
