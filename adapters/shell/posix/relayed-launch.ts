import { randomUUID } from "node:crypto";
import type { Duplex } from "node:stream";
import type { ProcessRunner } from "../../process/runner.js";
import { SCRIPT_FD } from "../launch/dialect.js";
import { exitCodeOf, type Launched, type LaunchSpec, lendChunks, pipeInput, STREAMS } from "../launch/launch.js";
import { CODE_DIGITS, EndFilter } from "../launch/markers.js";
import { shQuote } from "../../process/sh-quote.js";

/** After the supervisor itself was killed, how long its last output may take. */
const LINGER_MS = 200;

/**
 * A small `sh` around the shell, which passes each stream through `cat`:
 * - The command gets real pipes. Node's own are sockets, which `/dev/stderr` can't open.
 * - A marker with the exit code follows the shell's last byte, so a background child never delays the answer.
 * - Once we stop reading, the relay discards, so a background child can print for as long as it likes.
 * Descriptor 3 brings the script, 4 is the pipe to stdout's relay, and 5 is our stderr.
 * It outlasts a polite signal to the group, which is how `trap 'kill 0' EXIT` cleans up.
 */
function supervisor(cat: string, marker: string, withInput: boolean): string {
  const signals = "HUP INT QUIT TERM";
  const relay = (redirect: string): string =>
    `{ trap '' ${signals}; ${cat} || exec ${cat} >/dev/null; } ${redirect} 3<&- 4>&- 5>&-`;
  const report = `printf '\\036%s\\036%0${CODE_DIGITS}d' ${marker}`;
  const shell =
    `{ trap : ${signals}; (exec "$@" ${SCRIPT_FD}<&3 2>&1 >&4 3<&- 4>&- 5>&-); ` +
    `set -- $?; ${report} $1; ${report} $1 >&4; }`;
  const input = withInput ? `${cat} 3<&- 4>&- 5>&- | ` : "";
  return (
    `exec 5>&2 2>/dev/null; trap : ${signals}; ` +
    `{ trap : ${signals}; ${input}${shell} | ${relay(">&5")}; } 4>&1 | ${relay("")}`
  );
}

export async function launchRelayed(
  runner: ProcessRunner,
  cat: string,
  { argv, cwd, env, onOutput }: LaunchSpec,
  withInput: boolean,
): Promise<Launched> {
  const marker = randomUUID();
  const child = await runner.start({
    file: "/bin/sh",
    args: ["-c", supervisor(shQuote(cat), marker, withInput), "intentic-host-command", ...argv],
    cwd,
    env,
    stdio: [withInput ? "pipe" : "ignore", "pipe", "pipe", "pipe"],
    keepTree: true,
  });
  const scriptPipe = child.process.stdio[3] as Duplex;
  let acknowledged = false;
  scriptPipe.on("error", () => undefined).on("data", () => (acknowledged = true));

  const reports = STREAMS.map(
    (name) =>
      new Promise<number | undefined>((resolve) => {
        const filter = new EndFilter(marker, (bytes) => onOutput(name, bytes));
        void filter.code.then(resolve);
        const closed = (): void => {
          filter.flush();
          resolve(undefined);
        };
        lendChunks(child.process[name], (chunk) => filter.feed(chunk))
          ?.on("error", closed)
          .on("close", closed);
      }),
  );
  const reported = Promise.all(reports).then(async ([code]) => code ?? exitCodeOf(await child.exited));
  const killed = child.exited.then(
    (exit) =>
      new Promise<number>((resolve) => setTimeout(() => setImmediate(resolve, exitCodeOf(exit)), LINGER_MS).unref()),
  );
  const exited = Promise.race([reported, killed]);
  void exited.then(() => {
    // An acknowledgement that arrived with the last output is read within this turn.
    setImmediate(() => scriptPipe.destroy());
    child.process.stdin?.destroy();
  });

  const release = (keepTree = false): void => {
    for (const stream of child.process.stdio) stream?.destroy();
    if (keepTree) child.process.unref();
    else child.release();
  };
  return {
    exited,
    release,
    tree: child.tree,
    ...pipeInput(child.process.stdin),
    send: (script) => void scriptPipe.end(script),
    acknowledged: () => acknowledged,
    async end() {
      await child.endTree();
      void exited.then(() => release());
    },
  };
}
