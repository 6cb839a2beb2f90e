import { spawn } from "node:child_process";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { ManualClock } from "../../adapters/memory/clock.js";
import { isAlive, lacks, put, scratch } from "../support/machine.js";
import { pidsIn, processesOf, shellHost, succeeded } from "../support/shells.js";

const TWO_SLEEPS = "echo so far; sleep 99 & echo $! >> pids; sleep 99 & echo $! >> pids; wait";

describe("ending a command", () => {
  test("a deadline gives the output so far and leaves no process", async () => {
    const host = shellHost();
    expect(await host.run(TWO_SLEEPS, { timeoutMs: 3000 })).toMatch(
      /^Timed out after 3 s.*start_job.*\n--- stdout ---\nso far$/m,
    );
    expect((await pidsIn(host.folder, 2)).filter(isAlive)).toEqual([]);
    expect(processesOf(host.home)).toEqual([]);
  });

  test.each([
    ["a cancel", (_host, cancel) => cancel.abort(), "cancelled"],
    ["the switch going off", (host) => host.grant({ roots: host.folder }), '"Run commands" is switched off'],
    [
      "the folder being taken away",
      (host) => host.grant({ shell: "on", roots: scratch() }),
      "outside the allowed folders",
    ],
    ["the agent stopping", (host) => host.close(), "agent was stopped"],
  ])("%s ends the tree, and the audit log says so", async (_name, end, reason) => {
    const host = shellHost();
    const cancel = new AbortController();
    const call = host.call("run_command", { command: TWO_SLEEPS }, cancel.signal);
    const pids = await pidsIn(host.folder, 2);
    await end(host, cancel);
    const { text, isError } = await call;
    expect(isError).toBe(true);
    expect(text).toContain(reason);
    expect(text).toMatch(/--- stdout ---\nso far$/m);
    expect(pids.filter(isAlive)).toEqual([]);
    expect(host.audit.findLast(({ tool }) => tool === "run_command")).toMatchObject({
      outcome: "ended",
      detail: expect.stringContaining(reason),
    });
  });

  test.skipIf(lacks("setsid"))("descendants that hide are found, and nobody else is touched", async () => {
    const host = shellHost();
    const bystander = spawn("sleep", ["99"]);
    onTestFinished(() => void bystander.kill());
    put(join(host.folder, "stay"), "echo $$ >> pids; exec sleep 99\n");
    const command = [
      "(setsid sh stay &)",
      "(env -i /bin/sh stay &)",
      "setsid env -i /bin/sh stay &",
      "(trap '' TERM; sh stay) &",
      "sh -c 'echo $$ >> pids; kill -STOP $$' &",
      "sleep 99",
    ].join("\n");
    const cancel = new AbortController();
    const call = host.call("run_command", { command }, cancel.signal);
    const pids = await pidsIn(host.folder, 5);
    cancel.abort();
    await call;
    expect(pids.filter(isAlive)).toEqual([]);
    expect(isAlive(bystander.pid)).toBe(true);
  });

  test("a command may clean up before it is killed", async () => {
    const host = shellHost();
    const cancel = new AbortController();
    const call = host.call(
      "run_command",
      { command: "trap 'echo tidied; exit' TERM; echo $$ > pids; sleep 99 & wait" },
      cancel.signal,
    );
    await pidsIn(host.folder);
    cancel.abort();
    expect((await call).text).toMatch(/tidied$/m);
  });
});

describe("background children", () => {
  test("don't delay the answer, and go on printing after the agent has stopped", async () => {
    const host = shellHost();
    const printer = "while :; do echo out; echo err >&2; echo >> beats; sleep 0.02; done";
    expect(await host.run(`sh -ec '${printer}' & echo $! > pids; echo hi`)).toMatch(/^Exit code 0[^]*hi/);
    const [pid] = await pidsIn(host.folder);
    await host.close();
    await host.runner.endAll();
    const beats = () => statSync(join(host.folder, "beats"), { throwIfNoEntry: false })?.size ?? 0;
    const before = beats();
    await expect.poll(beats).toBeGreaterThan(before + 10);
    process.kill(pid);
    await expect.poll(() => processesOf(host.home)).toEqual([]);
  });

  test("cost the agent no descriptors", async () => {
    const host = shellHost();
    const descriptors = () => readdirSync("/proc/self/fd").length;
    await host.run("true");
    const before = descriptors();
    for (let index = 0; index < 10; index++) await host.run("sleep 99 & echo $! >> pids");
    expect((await pidsIn(host.folder, 10)).every(isAlive)).toBe(true);
    await host.close();
    await expect.poll(descriptors).toBeLessThanOrEqual(before);
  });
});

describe("what a command finds", () => {
  test("its streams can be opened by name, and there is no terminal", async () => {
    const host = shellHost();
    expect(await host.run("echo a > /dev/stdout; echo b > /dev/stderr; cat /dev/stdin")).toBe(
      `${succeeded("a")}\n--- stderr ---\nb`,
    );
    expect(await host.run("echo x > /dev/tty")).toMatch(/^Exit code 1/);
  });

  test("its text is in nobody's arguments or environment, and reading those confuses nothing", async () => {
    const text = await shellHost().run(
      "cat /proc/$$/cmdline /proc/$PPID/cmdline /proc/$$/environ; echo end # private-words",
    );
    expect(text).toMatch(/^Exit code 0[^]*end$/);
    expect(text).not.toContain("private-words");
  });

  test.each([
    ["exec 2>&1", succeeded("hello\nerr")],
    ["exec 1>&2", `${succeeded()}\n--- stderr ---\nhello\nerr`],
    ["exec >/dev/null 2>&1", succeeded()],
  ])(
    "a profile with `%s` costs no byte that it lets through, and the command is known to have run",
    async (profile, expected) => {
      const home = scratch();
      for (const name of [".profile", ".zprofile"]) put(join(home, name), `echo chatter; ${profile}\n`);
      for (const SHELL of ["bash", "sh", "zsh"].filter((name) => !lacks(name))) {
        // A snapshot leaves the profile's redirections behind.
        const streams = SHELL === "sh" ? expected : `${succeeded("hello")}\n--- stderr ---\nerr`;
        expect(await shellHost({ home, env: { SHELL } }).run("echo hello; echo err >&2")).toBe(streams);
      }
    },
  );

  test("errors give the command's own line numbers", async () => {
    expect(await shellHost().run("true\nno-such-program\ntrue\ntrue")).toContain("line 2: no-such-program");
  });

  test("signals and redirections give true exit codes", async () => {
    const host = shellHost();
    expect(await host.run("printf last; kill -9 $$")).toBe("Exit code 137 (failed).\n--- stdout ---\nlast");
    expect(await host.run("exec >/dev/null 2>&1; exit 7")).toBe("Exit code 7 (failed).");
    expect(await host.run("trap 'trap \"\" TERM; kill 0' EXIT; sleep 99 & echo kept")).toBe(succeeded("kept"));
    expect(await host.run("yes | head -1")).toBe(succeeded("y"));
  });

  test("the profile applies, but not its chatter, its folder or its own cd", async () => {
    const home = scratch();
    put(join(home, "first", "tool"), "#!/bin/sh\necho login\n", { mode: 0o755 });
    for (const name of ["tool", "extra"]) put(join(home, "agent's", name), "#!/bin/sh\necho agent\n", { mode: 0o755 });
    put(
      join(home, ".bash_profile"),
      "echo hello; echo warning >&2; PATH=~/first:/usr/bin:/bin; greet() { echo hi; }; cd /; cd() { false; }; exec 3>&1",
    );
    const host = shellHost({ home, env: { PATH: `${home}/agent's:${process.env.PATH}` } });
    expect(await host.run("tool; extra; greet; pwd")).toBe(succeeded(`login\nagent\nhi\n${host.folder}`));
  });

  test("a profile that never reaches the command is named, with its output", async () => {
    const home = scratch();
    put(join(home, ".bash_profile"), "echo switching; exec sh");
    const result = await shellHost({ home }).call("run_command", { command: "touch ran" });
    expect(result).toMatchObject({ isError: true, text: expect.stringMatching(/login profile[^]*switching$/) });
    expect(existsSync(join(home, "work", "ran"))).toBe(false);
  });

  test("a login shell that is unknown or missing gives way to bash", async () => {
    for (const SHELL of ["/usr/sbin/nologin", "/nowhere/zsh"])
      expect(await shellHost({ env: { SHELL } }).run("echo ${BASH_VERSION:+bash}")).toBe(succeeded("bash"));
  });
});

describe("bad input", () => {
  test("a first allowed folder that is missing is named with the others, and nothing runs elsewhere", async () => {
    const host = shellHost({ scopes: { write: "on" } });
    const gone = join(host.home, "gone");
    host.grant({ shell: "on", write: "on", roots: `${gone}\n${host.folder}` });
    expect(await host.call("run_command", { command: "touch ran" })).toMatchObject({
      isError: true,
      text: expect.stringMatching(/gone is not a folder.*write_file.*gone", ".*work"/),
    });
    expect(readdirSync(host.folder)).toEqual([]);
    await host.call("write_file", { path: "a", content: "" });
    expect(await host.run("pwd")).toBe(succeeded(gone));
  });

  test.each([
    [{ command: "touch ran", workdir: "." }, /unknown argument "workdir".*cwd/],
    [{ command: "touch ran", cwd: "missing" }, /missing is not a folder/],
    [{ command: "touch ran", cwd: "/" }, /outside the allowed folders/],
    [{ command: "touch ran\0" }, /NUL/],
    [{ command: " " }, /empty/],
    [{ command: `touch ran #${"x".repeat(1_000_000)}` }, /over 1000000 characters/],
    [{ command: "touch ran", timeoutMs: 600_001 }, /timeoutMs/],
  ])("case %# is an error that names the cause, and runs nothing", async (args, message) => {
    const host = shellHost();
    expect(await host.call("run_command", args)).toMatchObject({ isError: true, text: expect.stringMatching(message) });
    expect(readdirSync(host.folder)).toEqual([]);
  });
});

describe("floods", () => {
  test("`yes` runs to its deadline and is cut to whole lines", async () => {
    const text = await shellHost().run("yes", { timeoutMs: 3000 });
    expect(text.length).toBeLessThanOrEqual(40_000);
    expect(text).toMatch(/^Timed out.*\n--- stdout ---\n(y\n)+\[… The middle of \d+ bytes is cut.*\](\ny)+$/);
  });

  test("the last line of a long output arrives, from each of many commands at once", async () => {
    const host = shellHost();
    const texts = await Promise.all(
      Array.from({ length: 12 }, (_, index) => host.run(`seq 200000; echo '{"n":${index}}'`)),
    );
    texts.forEach((text, index) => expect(text.endsWith(`\n200000\n{"n":${index}}`)).toBe(true));
  });
});

describe("the spare shell", () => {
  const PROFILES = {
    fish: [
      ".config/fish/config.fish",
      "status is-interactive; and return\necho $fish_pid >> ~/pids\nset -x LOGIN $fish_pid\ntest -f ~/.extra; and source ~/.extra\n",
      "set -x VALUE ",
      'echo "$LOGIN/$VALUE"',
    ],
    pwsh: [
      ".config/powershell/profile.ps1",
      '/bin/sh -c "echo $PID >> ~/pids"\n$LOGIN = $PID\nif (Test-Path ~/.extra) { iex (Get-Content "$HOME/.extra") }\n',
      "$VALUE = ",
      '"$LOGIN/$VALUE"',
    ],
  };

  for (const [SHELL, [profile, text, assign, show]] of Object.entries(PROFILES)) {
    test.skipIf(lacks(SHELL))(
      `${SHELL}: serves the next command, unless the profile or a file it reads has changed`,
      async () => {
        const home = scratch();
        put(join(home, profile), text);
        const host = shellHost({ home, env: { SHELL } });
        // Each wait lets every spare shell read its profile before the test goes on.
        const depth = SHELL === "pwsh" ? 2 : 1;
        const newest = async (count) => (await pidsIn(home, count)).slice(-depth);
        await host.run(`${assign}1`);
        const first = await newest(1 + depth);
        expect(first.map((pid) => succeeded(`${pid}/`))).toContain(await host.run(show));

        const stale = await newest(2 + depth);
        put(join(home, ".extra"), `${assign}2\n`);
        expect(await host.run(show)).toMatch(/\/2$/);
        await expect.poll(() => stale.filter(isAlive)).toEqual([]);

        await newest(3 + 2 * depth);
        put(join(home, profile), `${text}${assign}3\n`);
        expect(await host.run(show)).toMatch(/\/3$/);
      },
    );
  }

  test("sees what the last command changed, even in a file whose name is computed", async () => {
    const home = scratch();
    put(join(home, ".profile"), 'eval "$(head -1 $(echo ~)/computed)"');
    const host = shellHost({ home, env: { SHELL: "sh" } });
    for (const value of [1, 2, 3]) {
      await host.run(`sleep 0.1; echo VALUE=${value} > ~/computed`);
      expect(await host.run("echo $VALUE")).toBe(succeeded(value));
    }
  });

  test.each([
    ["the switch goes off", (host) => host.grant({ roots: host.folder })],
    ["the owner pauses", (host) => host.setLimits({ all: { pause: {} } })],
    ["the agent stops", (host) => host.close()],
    ["it has waited 20 s", (host) => host.clock.advance(20_000)],
  ])("is gone once %s, and no profile runs after that", async (name, end) => {
    const home = scratch();
    put(join(home, ".profile"), "echo $$ >> ~/pids");
    const clock = new ManualClock();
    const host = shellHost({ home, env: { SHELL: "sh" }, ports: { clock } });
    await host.run("true");
    await pidsIn(home, 2);
    await end({ ...host, clock });
    await expect.poll(() => processesOf(home)).toEqual([]);
    if (!name.includes("20 s")) expect((await host.call("run_command", { command: "true" })).isError).toBe(true);
    expect(readFileSync(join(home, "pids"), "utf8").trim().split("\n")).toHaveLength(2);
  });
});
