import type { Socket } from "node:net";
import type { ProcessRunner } from "../../process/runner.js";
import { exitCodeOf, type Launched, type LaunchSpec, lendChunks, pipeInput, STREAMS } from "../launch/launch.js";

/** When a background child holds the pipes open, how long the shell's own last output may take. */
const LINGER_MS = 150;

/** A program that reads its stdin to the end. */
export interface Drain {
  readonly file: string;
  readonly args: readonly string[];
}

/** Starts the shell on Node's own pipes, which on Windows are real ones. The script goes first on stdin. */
export async function launchDirect(
  runner: ProcessRunner,
  drain: Drain,
  { argv: [file = "", ...args], cwd, env, onOutput }: LaunchSpec,
  withInput: boolean,
): Promise<Launched> {
  const child = await runner.start({ file, args, cwd, env, stdio: ["pipe", "pipe", "pipe"], keepTree: true });
  const { stdin } = child.process;
  for (const name of STREAMS)
    lendChunks(child.process[name], (chunk) => onOutput(name, chunk))?.on("error", () => undefined);
  const closed = new Promise((resolve) => child.process.once("close", resolve));
  const exited = child.exited.then(async (exit) => {
    await Promise.race([closed, new Promise((resolve) => setTimeout(() => setImmediate(resolve), LINGER_MS).unref())]);
    // Windows gives it unsigned, but `exit -1` and $LASTEXITCODE are signed.
    return exitCodeOf(exit) | 0;
  });

  const handOver = (): void => {
    for (const stream of STREAMS.map((name) => child.process[name])) {
      if (!stream || stream.destroyed || stream.readableEnded) continue;
      // A background child still holds it, and would fail on its next write if nobody read.
      // The drain outlives the agent. Bun can't hand it a stream and a policy may block it, so then the agent reads.
      stream.removeAllListeners("data");
      (stream as Partial<Socket>).unref?.();
      void runner
        .start({ ...drain, stdio: [stream, "ignore", "ignore"], independent: true })
        .then((reader) => reader.exited)
        .catch(() => undefined)
        .then(() => stream.on("data", () => undefined).resume());
    }
  };
  const release = (): void => {
    child.release();
    void exited.then(handOver);
  };
  return {
    exited,
    release,
    ...pipeInput(stdin),
    send(script) {
      stdin?.write(script);
      if (!withInput) stdin?.end();
    },
    async end() {
      await child.endTree();
      release();
    },
  };
}
