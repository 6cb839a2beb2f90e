import type { LinkAccess } from "../../ports/access.js";
import type { Cancel } from "../../ports/clock.js";
import type { Ports } from "../../ports/ports.js";
import type { Desk } from "../asking/desk.js";
import type { GrantKeeper } from "../asking/grant-keeper.js";
import { maskSecrets } from "../audit/secrets.js";
import { unlessAborted } from "../common/time.js";
import { type EffectiveGrant, effectiveGrantOf } from "../grant/effective-grant.js";
import { folderProblems } from "../grant/folder-problems.js";
import type { PolicyResolver } from "../grant/policy-resolver.js";
import type { Policy } from "../grant/policy.js";

/** Timers stand still while a computer sleeps, so the end of a pause is waited for in steps. */
const PAUSE_STEP_MS = 10_000;

export interface AccessSource {
  readonly link: string;
  readonly ports: Ports;
  readonly desk: Desk;
  readonly resolver: PolicyResolver;
  readonly grants: GrantKeeper;
  policy(): Policy;
  /** The folder list of the latest push, as it was typed. */
  roots(): string;
  watch(listener: () => void): Cancel;
}

/** The owner may have typed a secret into a command's rule, which is not for the sandbox to read. */
export function masked({ limits, ...rest }: EffectiveGrant): EffectiveGrant {
  return { ...rest, limits: { ...limits, allowCommands: limits.allowCommands?.map(maskSecrets) } };
}

async function accessNow(source: AccessSource): Promise<LinkAccess> {
  const { link, ports, desk, resolver, grants } = source;
  while (grants.settling) await grants.settling;
  const policy = source.policy();
  const [held, approvals] = [grants.held, desk.maskedFor(link)];
  const [problems, resolved] = await Promise.all([
    folderProblems(source.roots(), policy, source),
    resolver.foldersOnly(policy),
  ]);
  const { paused, pausedUntil, limits, switches, folders } = masked(
    effectiveGrantOf(policy, resolved, ports.clock.now()),
  );
  return {
    paused,
    pausedUntil,
    limits,
    switches,
    folders,
    folderProblems: problems,
    held,
    approvals,
  };
}

/** What holds now, and again after each change. Changes that come while the reader is busy count as one. */
export async function* watchAccess(source: AccessSource, signal: AbortSignal): AsyncGenerator<LinkAccess, void, void> {
  const { clock } = source.ports;
  let last: string | undefined;
  while (!signal.aborted) {
    const stops: Cancel[] = [];
    let wake!: () => void;
    const changed = new Promise<void>((resolve) => (wake = resolve));
    stops.push(source.watch(wake), source.desk.watch(wake));
    try {
      const access = await accessNow(source);
      if (access.pausedUntil !== undefined)
        stops.push(
          clock.after(Math.min(PAUSE_STEP_MS, Math.max(1, Date.parse(access.pausedUntil) - clock.now())), wake),
        );
      const text = JSON.stringify(access);
      if (text !== last) yield access;
      last = text;
      await unlessAborted(changed, signal);
    } finally {
      for (const stop of stops) stop();
    }
  }
}
