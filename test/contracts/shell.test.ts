import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { createHarness } from "../../adapters/memory/harness.js";
import { systemClock } from "../../adapters/system/clock.js";
import { lacks } from "../support/machine.js";
import { shellHost, succeeded } from "../support/shells.js";

const AWKWARD = `it's "x" $HOME \`y\` \\ \\\\n %PATH% ! * ; & ‘€’ 日本語 🙂`;
const LONG = "0123456789".repeat(99_000);
const never = () => new Promise(() => {});

const sh = {
  hello: "echo hello",
  fail: "echo out; echo err >&2; exit 3",
  nativeFail: "/bin/sh -c 'exit 42'",
  folder: "pwd",
  awkward: `cat <<'END'\n${AWKWARD}\nEND`,
  long: `x=${LONG}; echo \${#x}`,
  split: `/bin/sh -c 'printf "\\342\\202"; sleep 0.2; printf "\\254\\n"'`,
  stdin: "cat; echo done",
  hang: "echo so far; sleep 99",
  greet: `echo name?; read name; echo "hi $name"`,
  syntax: "if ((",
};
const COMMANDS = {
  sh,
  bash: sh,
  zsh: sh,
  fish: {
    ...sh,
    awkward: `echo '${AWKWARD.replace(/['\\]/g, "\\$&")}'`,
    long: `set x ${LONG}; string length $x`,
    greet: `echo 'name?'; read -P '' name; echo "hi $name"`,
  },
  pwsh: {
    ...sh,
    fail: "'out'; [Console]::Error.WriteLine('err'); /bin/sh -c 'exit 3'",
    folder: "(Get-Location).Path",
    awkward: `@'\n${AWKWARD}\n'@`,
    long: `'${LONG}'.Length`,
    hang: "'so far'; Start-Sleep 99",
    greet: `'name?'; $name = [Console]::ReadLine(); "hi $name"`,
  },
};
COMMANDS.zsh = { ...sh, greet: sh.greet.replace("name?", "'name?'") };

const PROGRAMS = {
  hello: (p) => p.print("hello\n"),
  fail: (p) => (p.print("out\n"), p.print("err\n", "stderr"), 3),
  nativeFail: () => 42,
  folder: (p) => p.print(`${p.folder}\n`),
  awkward: (p) => p.print(`${AWKWARD}\n`),
  long: (p) => p.print(`${LONG.length}\n`),
  split: (p) => (p.print(Uint8Array.of(0xe2, 0x82)), p.print(Uint8Array.of(0xac, 10))),
  stdin: async (p) => p.print(`${(await p.read()) ?? ""}${(await p.read()) ?? ""}done\n`),
  hang: (p) => (p.print("so far\n"), never()),
  greet: async (p) => (p.print("name?\n"), p.print(`hi ${(await p.read()).trim()}\n`)),
};

function memoryHost() {
  const folder = "/home/owner/work";
  const host = createHarness({ scopes: { shell: "on", roots: folder }, ports: { clock: systemClock } });
  for (const [name, program] of Object.entries(PROGRAMS)) host.memory.shell.define(sh[name], program);
  onTestFinished(() => host.close());
  return {
    ...host,
    folder,
    run: async (command, more = {}) => (await host.call("run_command", { command, ...more })).text,
  };
}

for (const shell of ["memory", "sh", "bash", "zsh", "fish", "pwsh"]) {
  const commands = COMMANDS[shell] ?? sh;
  const make = () => (shell === "memory" ? memoryHost() : shellHost({ env: { SHELL: shell } }));

  describe.skipIf(shell !== "memory" && lacks(shell))(`the shell contract: ${shell}`, () => {
    test("gives the exit code and each stream, and a failure is no error", async () => {
      const host = make();
      expect(host.ports.shell.name).toMatch(new RegExp(`(^|/)${shell}$`));
      expect(await host.run(commands.hello)).toBe(succeeded("hello"));
      const failed = await host.call("run_command", { command: commands.fail });
      expect(failed.text).toBe("Exit code 3 (failed).\n--- stdout ---\nout\n--- stderr ---\nerr");
      expect(failed.isError).toBeUndefined();
      expect(host.audit.at(-1)).toMatchObject({ tool: "run_command", outcome: "ok", exitCode: 3 });
      expect(await host.run(commands.nativeFail)).toBe("Exit code 42 (failed).");
    });

    test("an unknown command and a syntax error fail in plain words", async () => {
      const host = make();
      for (const command of ["no-such-program-here", commands.syntax, "--help"]) {
        const text = await host.run(command);
        expect(text).toMatch(/^Exit code [1-9]\d* \(failed\)\.\n--- stderr ---\n./);
        expect(text).not.toMatch(/\u001b|CLIXML/);
      }
    });

    test("runs in the folder, whatever its name", async () => {
      const host = make();
      const cwd = join(host.folder, `-a 'b' "c" $d [e] ‘é’`);
      if (shell !== "memory") mkdirSync(cwd);
      expect(await host.run(commands.folder)).toBe(succeeded(host.folder));
      expect(await host.run(commands.folder, { cwd })).toBe(succeeded(cwd));
    });

    test("text arrives as typed, at any length, and comes back as UTF-8", async () => {
      const host = make();
      expect(await host.run(commands.awkward)).toBe(succeeded(AWKWARD));
      expect(await host.run(commands.long)).toBe(succeeded(LONG.length));
      expect(await host.run(commands.split)).toBe(succeeded("€"));
    });

    test("stdin is closed for a command, and open for a job until it is ended", async () => {
      const host = make();
      expect(await host.run(commands.stdin)).toBe(succeeded("done"));
      await host.call("start_job", { name: "cat", command: commands.stdin });
      await host.call("write_job", { name: "cat", text: "typed\n\u0004" });
      expect((await host.call("read_job", { name: "cat", waitMs: 30_000, fromStart: true })).text).toBe(
        'Job "cat" has exited. Exit code 0 (success).\n--- output ---\ntyped\ndone',
      );
    });

    test.each([false, true])("a job answers a prompt (terminal: %s)", async (terminal) => {
      const host = make();
      expect(
        (await host.call("start_job", { name: "j", command: commands.greet, terminal, waitFor: "name?" })).text,
      ).toMatch(/^Job "j" is running\.\n--- \w+ ---\nname\?/);
      await host.call("write_job", { name: "j", text: "Zoë\n" });
      expect((await host.call("read_job", { name: "j", waitMs: 30_000, fromStart: true })).text).toMatch(
        /Exit code 0 \(success\)[^]*hi Zoë$/,
      );
    });

    test.each([false, true])("a job is stopped, with its output kept (terminal: %s)", async (terminal) => {
      const host = make();
      await host.call("start_job", { name: "j", command: commands.hang, terminal, waitFor: "so far" });
      expect((await host.call("stop_job", { name: "j" })).text).toMatch(/^Job "j" was ended: It was stopped/);
      expect((await host.call("read_job", { name: "j", fromStart: true })).text).toContain("so far");
    });

    test("a deadline ends the command, and is no error", async () => {
      const host = make();
      const result = await host.call("run_command", { command: commands.hang, timeoutMs: 300 });
      expect(result.text).toMatch(/^Timed out after 0\.3 s/);
      expect(result.isError).toBeUndefined();
      expect(host.audit.at(-1).detail).toMatch(/^Timed out/);
    });
  });
}
