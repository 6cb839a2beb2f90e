import type { Flow, FlowFrame, OwnerAnswers, OwnerRequest } from "../api/owner-api.js";

/** Sends changes one at a time, in the order they were made, and redraws from the hub's answer. */
export type QueueChange = <Result>(work: () => Promise<Result>) => Promise<Result>;

const ASK_MS = 60_000;
const FLOW_MS = 61 * 60_000;
// Not a cookie: cookies go to every port of a host, and with requests that other sites start.
const storageKey = `intentic-hub:${location.pathname}`;
const storage = ((): Storage | undefined => {
  try {
    return localStorage;
  } catch {
    return undefined;
  }
})();
let token = storage?.getItem(storageKey) ?? undefined;

async function post(path: string, body: unknown, deadlineMs: number): Promise<Response> {
  const sent = token;
  const headers = { authorization: `Bearer ${sent}`, "content-type": "application/json" };
  const response = await fetch(path, {
    method: "POST",
    headers,
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(deadlineMs),
  }).catch(() => {
    throw new Error("The hub is not answering. What you see may be out of date.");
  });
  if (response.ok) {
    if (sent !== undefined && sent === token) storage?.setItem(storageKey, sent);
    return response;
  }
  if ((response.status === 401 || response.status === 429) && sent === token) {
    if (storage?.getItem(storageKey) === sent) storage?.removeItem(storageKey);
    // An old link must not sign out a browser that holds a newer token.
    token = storage?.getItem(storageKey) ?? undefined;
    throw new Error("That sign-in link no longer works.");
  }
  const failure = (await response.json().catch(() => ({}))) as { error?: string };
  throw new Error(failure.error ?? `The hub, or its proxy, answered ${response.status}.`);
}

export const signedIn = (): boolean => token !== undefined;

/** Takes the token out of a sign-in link, if the address is one. */
export function readLink(): void {
  if (location.hash.length < 2) return;
  token = location.hash.slice(1);
  history.replaceState(null, "", location.pathname);
}

export function signOut(): void {
  token = undefined;
  storage?.removeItem(storageKey);
}

export async function ask<Request extends OwnerRequest>(request: Request): Promise<OwnerAnswers[Request["action"]]> {
  return (await post("owner", request, ASK_MS)).json();
}

export async function runFlow(id: string, flow: Flow, onFrames: (frames: FlowFrame[]) => void): Promise<void> {
  const reader = (await post("owner/flow", { id, flow }, FLOW_MS)).body
    ?.pipeThrough(new TextDecoderStream())
    .getReader();
  let partial = "";
  for (;;) {
    const chunk = await reader?.read().catch(() => undefined);
    if (!chunk || chunk.done) throw new Error("Lost the hub during the flow, which may still be running.");
    const lines = (partial + chunk.value).split("\n");
    partial = lines.pop() ?? "";
    const frames = lines.filter(Boolean).map((line) => JSON.parse(line) as FlowFrame);
    onFrames(frames);
    if (frames.some(({ kind }) => kind !== "line")) return;
  }
}
