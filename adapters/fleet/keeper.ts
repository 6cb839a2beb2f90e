// The parent of one `ic`, run as a script in a process of its own in the flow's folder.
// It keeps the deadline and writes the exit status, whether or not the agent is still running.
// oxlint-disable-next-line no-restricted-imports -- This runs outside the agent, and so without its process runner.
import { spawn, spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import type { FlowEnding } from "../../ports/flow-book.js";
import type { FLOW_FILES } from "./flow-files.js";

export interface KeeperOrders {
  readonly file: string;
  readonly args: readonly string[];
  readonly cwd: string;
  readonly files: typeof FLOW_FILES;
  readonly deadlineMs: number;
  readonly pulseMs: number;
  readonly maxOutputBytes: number;
  /** Set on Windows, which has no process groups. */
  readonly taskkill: string | undefined;
}

const POLITE_MS = 5000;

function keep({ file, args, cwd, files, deadlineMs, pulseMs, maxOutputBytes, taskkill }: KeeperOrders): void {
  const attempt = (action: () => unknown): void => {
    try {
      action();
    } catch {
      // Neither a full disk nor a process that has just gone is a reason to stop watching `ic`.
    }
  };
  const pulse = (): void => {
    attempt(() => fs.utimesSync(files.ticket, new Date(), new Date()));
    attempt(() => fs.statSync(files.output).size > maxOutputBytes && fs.truncateSync(files.output, maxOutputBytes));
  };
  const finish = (ending: FlowEnding): void => {
    pulse();
    attempt(() => fs.writeFileSync(`${files.ending}.tmp`, JSON.stringify({ ending, at: Date.now() }), { mode: 0o600 }));
    attempt(() => fs.renameSync(`${files.ending}.tmp`, files.ending));
    process.exit(0);
  };
  const notStarted = (error: unknown): void =>
    finish({ kind: "failed", reason: `${file} could not be started (${String(error)}). Install ic again.` });

  // A signal that is meant for every process of the agent's name must not cost the exit status.
  for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) process.on(signal, () => undefined);
  attempt(() => fs.writeFileSync(files.keeperPid, String(process.pid), { flag: "wx", mode: 0o600 }));
  // Another process has given this flow up for lost, and its slug may be taken again.
  if (fs.existsSync(files.ending)) return;
  try {
    const output = fs.openSync(files.output, "a", 0o600);
    const ic = spawn(file, args, {
      cwd,
      stdio: ["ignore", output, output],
      detached: !taskkill,
      windowsHide: true,
      env: { ...process.env, BUN_BE_BUN: undefined },
    });
    ic.on("error", notStarted);
    const { pid } = ic;
    if (pid === undefined) return;
    attempt(() => fs.writeFileSync(files.icPid, String(pid), { mode: 0o600 }));

    const signalTree = (signal: string): void =>
      attempt(() =>
        taskkill
          ? spawnSync(taskkill, ["/PID", String(pid), "/T", "/F"], { windowsHide: true, timeout: POLITE_MS })
          : process.kill(-pid, signal),
      );
    const endOverdue = (): void => {
      signalTree("SIGKILL");
      finish({ kind: "deadline" });
    };
    let overdue = false;
    ic.on("exit", (code, signal) =>
      overdue
        ? endOverdue()
        : finish({ kind: "exit", code: code ?? 128 + (signal ? os.constants.signals[signal] : 0) }),
    );
    setInterval(pulse, pulseMs);
    setTimeout(() => {
      overdue = true;
      signalTree("SIGTERM");
      setTimeout(endOverdue, POLITE_MS);
    }, deadlineMs);
  } catch (error) {
    notStarted(error);
  }
}

keep(JSON.parse(process.argv[2] as string) as KeeperOrders);
