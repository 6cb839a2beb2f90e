import type { OwnerAnswers, OwnerRequest } from "../api/owner-api.js";
import * as session from "./session.js";

/** Sends changes one at a time, in the order they were made, and redraws from the hub's answer. */
export type QueueChange = <Result>(work: () => Promise<Result>) => Promise<Result>;

const ASK_MS = 60_000;
const OTHER_TAB_MS = 1000;
let signingIn: Promise<void> | undefined;

/** Also resolves when the hub refuses the token, with `ok` false. */
async function send(method: string, path: string, body: unknown, deadlineMs: number): Promise<Response> {
  const response = await fetch(path, {
    method,
    headers: { authorization: `Bearer ${session.current() ?? ""}`, "content-type": "application/json" },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(deadlineMs),
  }).catch(() => {
    throw new Error("The hub is not answering. What you see may be out of date.");
  });
  // A proxy's 429 says nothing about the token.
  const fromHub = response.headers.get("content-type") === "application/json";
  if (response.ok || (fromHub && (response.status === 401 || response.status === 429))) return response;
  const failure = (await response.json().catch(() => ({}))) as { error?: string };
  throw new Error(failure.error ?? `The hub, or its proxy, answered ${response.status}.`);
}

/** A link that the hub could not judge is kept for the next try. */
async function spendLinks(): Promise<void> {
  if (session.links.length === 0) return;
  for (let link; (link = session.links[0]) !== undefined; session.dropLink(link)) {
    const response = await send("POST", "owner/session", { link }, ASK_MS);
    if (response.ok) session.keep(((await response.json()) as { token: string }).token);
  }
  // Another tab may have just spent the same link.
  if (!session.current()) await new Promise((resolve) => setTimeout(resolve, OTHER_TAB_MS));
  if (!signedIn()) throw new Error("That sign-in link no longer works. Each link works once.");
}

async function post(path: string, body: unknown, deadlineMs: number): Promise<Response> {
  await (signingIn ??= spendLinks().finally(() => (signingIn = undefined))).catch((error: unknown) => {
    if (!session.current()) throw error;
  });
  const sent = session.current();
  const response = await send("POST", path, body, deadlineMs);
  if (!response.ok) session.distrust(sent);
  if (!response.ok || !session.current()) throw new Error("This browser was signed out: its sign-in no longer works.");
  return response;
}

export const signedIn = (): boolean => session.current() !== undefined || session.links.length > 0;

/** Takes the token out of a sign-in link, if the address is one. */
export function readLink(): void {
  if (location.hash.length < 2) return;
  session.links.push(location.hash.slice(1));
  history.replaceState(null, "", location.pathname);
}

/** The browser stays signed in unless the hub has ended its session. */
export async function signOut(): Promise<void> {
  await send("DELETE", "owner/session", undefined, ASK_MS).catch((error: Error) => {
    throw new Error(`You are still signed in. ${error.message}`);
  });
  session.forget();
}

export async function ask<Request extends OwnerRequest>(request: Request): Promise<OwnerAnswers[Request["action"]]> {
  return (await post("owner", request, ASK_MS)).json();
}
