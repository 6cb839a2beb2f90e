import type { CallOptions } from "../../ports/session.js";

const HEARTBEAT_MS = 2000;

/** Reports a call's lines as they come, and that it is still running, so that a client does not time it out. */
export async function reportProgress<T>(
  send: (progress: number, message: string) => Promise<void>,
  call: (watch: CallOptions["watch"]) => Promise<T>,
): Promise<T> {
  const startedAt = performance.now();
  let sent = 0;
  let finished = false;
  const report = (message: string): Promise<void> => send(++sent, message).catch(() => undefined);
  const forward = async (lines: AsyncIterable<string>): Promise<void> => {
    for await (const line of lines) {
      if (finished) return;
      await report(line);
    }
  };
  const heartbeat = setInterval(
    () => void report(`Still running after ${Math.round((performance.now() - startedAt) / 1000)} s.`),
    HEARTBEAT_MS,
  );
  try {
    return await call((lines) => void forward(lines).catch(() => undefined));
  } finally {
    finished = true;
    clearInterval(heartbeat);
  }
}
