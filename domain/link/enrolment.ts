import * as z from "zod/mini";
import type { Clock } from "../../ports/clock.js";
import type { LinkConfig } from "../../ports/config.js";
import { Failure, messageOf } from "../../ports/failure.js";
import { type EnrolmentReply, FinalNetworkFailure, type TransportPort } from "../../ports/transport.js";
import { sleep } from "../common/time.js";

const ATTEMPT_MS = 10_000;
const RETRY_FOR_MS = 30_000;
const MAX_PAUSE_MS = 3000;

const filled = z.string().check(z.minLength(1));
const enrolled = z.object({ id: filled, hostToken: z.optional(filled), token: z.optional(filled) });

function credentialsIn(body: string): { id: string; token: string } | undefined {
  try {
    const { id, hostToken, token = hostToken } = enrolled.parse(JSON.parse(body));
    return token === undefined ? undefined : { id, token: hostToken ?? token };
  } catch {
    return undefined;
  }
}

function linkFrom(sandboxUrl: string, { status, body }: EnrolmentReply): LinkConfig {
  if (status === 401)
    throw new Failure(
      "The pairing is spent or has expired: each works once, for a few minutes. " +
        "Get a fresh setup command from the sandbox.",
    );
  if (status >= 300 && status < 400)
    throw new Failure(
      `${sandboxUrl} answered with a redirect (${status}), which is not followed. ` +
        "Check the URL, and whether this network wants you to sign in.",
    );
  if (status !== 200)
    throw new Failure(`${sandboxUrl} answered with HTTP ${status}. Check that it is the sandbox's URL.`);
  const credentials = credentialsIn(body);
  if (!credentials)
    throw new Failure(
      `${sandboxUrl} answered, but not as a sandbox does. ` +
        "If this network has a sign-in page (a captive portal), sign in and try again.",
    );
  return { sandboxUrl, ...credentials };
}

/** Trades a pairing token for this computer's own. A tunnel that is still starting gets about 30 s. */
export async function enrol(
  transport: TransportPort,
  clock: Clock,
  sandboxUrl: string,
  pairingToken: string,
): Promise<LinkConfig> {
  const token = pairingToken.trim().replace(/^["'](.*)["']$/, "$1");
  if (!/^[\x20-\x7e]+$/.test(token))
    throw new Failure("The pairing token is empty or has characters that no token has. Copy the setup command again.");
  const giveUpAt = clock.elapsed() + RETRY_FOR_MS;
  for (let pause = 500; ; pause = Math.min(pause * 2, MAX_PAUSE_MS)) {
    const attempt = new AbortController();
    const cancel = clock.after(ATTEMPT_MS, () => attempt.abort());
    const reply = await transport
      .enrol(sandboxUrl, token, attempt.signal)
      .catch((error: unknown) => {
        if (error instanceof FinalNetworkFailure) throw error;
        return attempt.signal.aborted ? `It did not answer within ${ATTEMPT_MS / 1000} s.` : messageOf(error);
      })
      .finally(cancel);
    if (typeof reply !== "string" && reply.status < 500) return linkFrom(sandboxUrl, reply);
    if (clock.elapsed() + pause > giveUpAt) {
      const cause =
        typeof reply === "string" ? reply : `It answered with HTTP ${reply.status}. Check that the sandbox is running.`;
      throw new Failure(`${sandboxUrl} could not be reached in ${RETRY_FOR_MS / 1000} s. ${cause}`);
    }
    await sleep(clock, pause);
  }
}
