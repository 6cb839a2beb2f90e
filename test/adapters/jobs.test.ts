import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { terminalProblem } from "../../adapters/shell/terminal/terminal.js";
import { isAlive, lacks, put } from "../support/machine.js";
import { pidsIn, shellHost } from "../support/shells.js";

describe.each([false, true])("a job's tree (terminal: %s)", (terminal) => {
  test.each([
    ["stop_job", (host) => host.call("stop_job", { name: "j" })],
    ["a pause", (host) => host.setLimits({ all: { pause: {} } })],
    ["the agent stopping", (host) => host.close()],
  ])("ends on %s", async (_name, end) => {
    const host = shellHost();
    await host.call("start_job", {
      name: "j",
      terminal,
      command: "setsid sleep 99 & echo $! >> pids; nohup sleep 99 & echo $! >> pids; echo up; wait",
      waitFor: "up",
    });
    const pids = await pidsIn(host.folder, 2);
    await end(host);
    expect(pids.filter(isAlive)).toEqual([]);
    expect(host.audit.find(({ tool }) => tool === "job")).toMatchObject({ outcome: "ended", args: { name: "j" } });
    // The checkpoints' scanner stays a while, and its entry is empty.
    const ledger = join(host.stateDir, "running");
    await expect.poll(() => readdirSync(ledger).filter((name) => statSync(join(ledger, name)).size > 0)).toEqual([]);
  });

  test("includes what is left after its shell has exited", async () => {
    const host = shellHost();
    await host.call("start_job", { name: "j", terminal, command: "trap '' HUP; sleep 99 & echo $! > pids" });
    expect((await host.call("read_job", { name: "j", waitMs: 30_000 })).text).toContain("Exit code 0");
    const [pid] = await pidsIn(host.folder);
    expect(isAlive(pid)).toBe(true);
    await host.call("stop_job", { name: "j" });
    expect(isAlive(pid)).toBe(false);
  });

  test("input that is never read is refused at a bound", async () => {
    const host = shellHost();
    await host.call("start_job", { name: "j", terminal, command: "stty raw -echo; echo up; sleep 99", waitFor: "up" });
    const results = await Promise.all(
      Array.from({ length: 12 }, () => host.call("write_job", { name: "j", text: "x".repeat(1_000_000) })),
    );
    expect(results.at(-1)).toMatchObject({ isError: true, text: expect.stringContaining("not reading its input") });
  });
});

describe("a terminal", () => {
  test("is available, has a size, and is not handed to other commands", async () => {
    const host = shellHost();
    expect(await terminalProblem()).toBeUndefined();
    expect(
      (
        await host.call("start_job", {
          name: "j",
          terminal: true,
          command: "echo $TERM; stty size; sleep 99",
          waitFor: "120",
        })
      ).text,
    ).toMatch(/xterm-256color\n40 120$/);
    expect(await host.run("ls -l /proc/self/fd/")).not.toContain("ptmx");
  });

  test.skipIf(lacks("less"))("shows a pager as drawn, and what was there before once it quits", async () => {
    const host = shellHost();
    put(join(host.folder, "long"), Array.from({ length: 500 }, (_, line) => `line ${line}.\n`).join(""));
    const first = await host.call("start_job", {
      name: "j",
      terminal: true,
      command: "echo before; LESS= less long",
      waitFor: "line 38.",
    });
    expect(first.text).toMatch(/--- screen ---\nline 0\.\n/);
    expect((await host.call("write_job", { name: "j", text: "\u001b[B", waitFor: "line 39." })).text).toMatch(
      /--- screen ---\nline 1\.\n/,
    );
    await host.call("write_job", { name: "j", text: "q" });
    expect((await host.call("read_job", { name: "j", waitMs: 30_000 })).text).toBe(
      'Job "j" has exited. Exit code 0 (success).\n--- screen ---\nbefore',
    );
  });

  for (const SHELL of ["sh", "bash", "zsh", "fish", "pwsh"]) {
    test.skipIf(lacks(SHELL, "python3"))(`${SHELL}: a REPL survives Ctrl+C`, async () => {
      const host = shellHost({ env: { SHELL } });
      await host.call("start_job", { name: "py", command: "python3 -q", terminal: true, waitFor: ">>>" });
      // At its prompt, Python can miss a signal until the next key.
      const busy = "import time; print('bu' + 'sy'); [time.sleep(0.02) for _ in range(9999)]\n";
      await host.call("write_job", { name: "py", text: busy, waitFor: "busy" });
      await host.call("write_job", { name: "py", text: "\u0003", waitFor: "KeyboardInterrupt" });
      expect((await host.call("write_job", { name: "py", text: "6*7\n", waitFor: "42" })).text).toMatch(
        /is running\.\n--- screen[^]*42/,
      );
    });
  }

  test("Ctrl+C ends a program that does not catch it", async () => {
    const host = shellHost();
    await host.call("start_job", {
      name: "j",
      command: "sh -c 'echo up; exec sleep 99'; echo next",
      terminal: true,
      waitFor: "up",
    });
    await host.call("write_job", { name: "j", text: "\u0003" });
    expect((await host.call("read_job", { name: "j", waitMs: 30_000 })).text).toContain("Exit code 130");
  });
});

test("waitFor finds text that colours break up, even across writes", async () => {
  const command = String.raw`printf '\033[1mLocal\033[2'; sleep 0.1; printf '2m: \033[38;5;6mhttp\n'`;
  const host = shellHost();
  expect((await host.call("start_job", { name: "dev", command, waitFor: "Local: http" })).text).not.toContain(
    "did not appear",
  );
  expect((await host.call("read_job", { name: "dev", waitFor: "Local: http" })).text).toContain(
    "It is in earlier output",
  );
});

describe("what is typed into a job", () => {
  const inputs = (host) => host.audit.flatMap(({ phase, args }) => (phase ? [] : (args?.input?.split("\n") ?? [])));
  const type = (host, text, waitFor) => host.call("write_job", { name: "j", text, waitFor });

  for (const command of ["sh", "bash --norc", "zsh -f", "fish -N", "pwsh -NoProfile -NoLogo"]) {
    test.skipIf(lacks(command.split(" ")[0]))(`${command}: commands are on record, and a password is not`, async () => {
      const host = shellHost();
      put(join(host.folder, "ask"), 'stty -echo; printf "Password: "; read p; stty echo; echo "Welcome $p"');
      await host.call("start_job", {
        name: "j",
        terminal: true,
        command,
        waitFor: command.startsWith("pwsh") ? "PS " : "",
      });
      const long = `expr 3000 + 3 ${"+ 0 ".repeat(60)}+ 0`;
      const screen = async () => (await host.call("read_job", { name: "j", fromStart: true })).content[0].text;
      // PowerShell drops an Enter that is typed before its prompt is back, on any terminal.
      const enter = async (text, waitFor) => {
        await type(host, text, waitFor);
        if (command.startsWith("pwsh")) await expect.poll(screen).toMatch(/\nPS [^\n]*> ?$/);
      };
      await enter("expr 1000 + 1\n", "1001");
      await type(host, "env API_TOKEN=s3cret expr 2000 ");
      await enter("+ 2\n", "2002");
      await enter(`${long}\nexpr 4000 + 4\n`, "4004");
      await type(host, "sh ask\n", "Password:");
      await enter("hunter2\n", "Welcome");
      expect(inputs(host)).toEqual([
        "expr 1000 + 1",
        "env API_TOKEN=*** expr 2000 + 2",
        long,
        "expr 4000 + 4",
        "sh ask",
      ]);
      await type(host, "expr 5000 + 5\n", "5005");
      expect(JSON.stringify(host.audit)).not.toMatch(/hunter2|s3cret/);
    });
  }

  test("on pipes, a shell's input is on record and another program's is a length", async () => {
    const host = shellHost();
    await host.call("start_job", { name: "j", command: "bash" });
    await type(host, "expr 1000 + 1\n", "1001");
    await host.call("start_job", { name: "cat", command: "cat" });
    await host.call("write_job", { name: "cat", text: "hunter2\n", waitFor: "hunter2" });
    expect(inputs(host)).toContain("expr 1000 + 1");
    expect(JSON.stringify(host.audit)).not.toContain("hunter2");
  });
});
