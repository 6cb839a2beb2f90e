import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, symlinkSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { assemble } from "../../cli/container.js";
import { lacks, put, scratch } from "../support/machine.js";
import { processesOf, shellHost, succeeded } from "../support/shells.js";

async function confinedHost({ hide, scopes = {}, ...rest } = {}) {
  const host = shellHost({ scopes: { write: "on", ...scopes }, ...rest });
  await host.setLimits({ all: { confine: true, hide } });
  /** Those of the commands that succeed. */
  const allowed = async (...commands) => {
    const text = await host.run(
      commands.map((command, index) => `(${command}) >/dev/null 2>&1 && echo ${index}`).join("\n") + "\ntrue",
    );
    expect(text).toMatch(/^Exit code 0/);
    return text
      .split("\n")
      .filter((line) => /^\d+$/.test(line))
      .map((index) => commands[index]);
  };
  const expectOnly = async (yes, no) => expect(await allowed(...no, ...yes)).toEqual(yes);
  return { ...host, expectOnly };
}

async function listen(address) {
  const server = createServer((socket) => socket.end()).listen(...address);
  await once(server, "listening");
  onTestFinished(() => void server.close());
  return server;
}

const connect = (path) => `python3 -c 'import socket; socket.socket(socket.AF_UNIX).connect("${path}")'`;

describe.skipIf(lacks("bwrap", "python3", "git"))("a confined command", () => {
  test("changes only the allowed folder, and sees nothing else of the owner's", async () => {
    const home = scratch();
    const elsewhere = put(join(scratch(), "file"), "x");
    for (const name of ["Documents/notes", ".ssh/id", ".intentic/host/config.json"]) put(join(home, name), "private");
    const host = await confinedHost({ home });
    symlinkSync(join(home, "Documents"), join(host.folder, "link"));
    await host.expectOnly(
      [
        "echo x > made",
        "cat /etc/passwd",
        "echo x > /tmp/own",
        "echo x > ~/thrown-away",
        "echo x > /dev/stderr",
        "grep -q 'CapEff:.0*$' /proc/self/status",
      ],
      [
        "cat ~/Documents/notes",
        "cat link/notes",
        "ls ~/.ssh",
        "ls ~/.intentic",
        `cat ${elsewhere}`,
        "test -w /etc",
        "test -w /usr",
        "test -w /",
        `test -e /proc/${process.pid}`,
      ],
    );
    expect(existsSync(join(host.folder, "made"))).toBe(true);
    expect(existsSync(join(home, "thrown-away"))).toBe(false);
  });

  test("changes nothing while writing is off, though a spare shell was started before", async () => {
    const host = await confinedHost();
    await host.run("touch before");
    await expect.poll(() => processesOf(host.home).length).toBeGreaterThan(0);
    host.grant({ shell: "on", roots: host.folder });
    expect(await host.run("touch after")).toMatch(/^Exit code 1 \(failed\)\.\n[^]*Read-only[^]*intentic-host limit/);
    expect(readdirSync(host.folder)).toEqual(["before"]);
  });

  test("never gets a spare shell that was started unconfined", async () => {
    const host = shellHost();
    put(join(host.home, "private"), "x");
    await host.run("true");
    await expect.poll(() => processesOf(host.home).length).toBeGreaterThan(0);
    const other = host.connect("https://other.test", { shell: "on", roots: host.folder });
    await host.setLimits({ links: { "https://other.test": { confine: true } } });
    expect((await other.call("run_command", { command: "cat ~/private" })).text).toMatch(/^Exit code 1/);
  });

  test("with the home folder allowed, protected places stay closed, even those that don't exist yet", async () => {
    const home = scratch();
    for (const name of [
      ".ssh/id",
      ".netrc",
      ".intentic/host/config.json",
      ".config/gh/hosts.yml",
      ".config/app/settings",
      ".profile",
      "dotfiles/bashrc",
      "bin/sub/tool",
      "notes",
    ])
      put(join(home, name), "# x\n");
    symlinkSync("dotfiles/bashrc", join(home, ".bashrc"));
    const host = await confinedHost({ home, scopes: { roots: home } });
    const before = readdirSync(home, { recursive: true }).filter((name) => !name.startsWith(".intentic"));
    await host.expectOnly(
      ["echo >> notes", "echo >> .config/app/settings", "touch work/new && rm work/new", "cat .profile .bashrc"],
      [
        "cat .ssh/id",
        "cat .netrc",
        "cat .intentic/host/config.json",
        "cat .config/gh/hosts.yml",
        "touch .ssh/authorized_keys",
        "echo >> .profile",
        "echo >> .bashrc",
        "rm .bashrc",
        "mv dotfiles moved",
        "touch bin/sub/tool",
        "touch .bash_profile",
        "mkdir .config/autostart",
        "mkdir -p .local/bin",
      ],
    );
    expect(readdirSync(home, { recursive: true }).filter((name) => !name.startsWith(".intentic"))).toEqual(before);
  });

  test("hidden files are closed, including one made or replaced while a spare shell waited", async () => {
    const home = scratch();
    for (const name of ["a/.env", "a/open", "keys/one", "b/c/it's a.pem"]) put(join(home, "work", name), "x");
    const host = await confinedHost({ home, hide: [".env", "keys", "~/work/b/**/*.pem"] });
    await host.expectOnly(
      ["cat a/open"],
      [
        "cat a/.env",
        "echo > a/.env",
        "rm a/.env",
        "ln a/.env copy",
        "cat keys/one",
        "cat b/c/*.pem",
        'python3 -c \'import os; os.rename("b", "d")\'',
      ],
    );
    for (const change of [
      () => put(join(host.folder, ".env"), "x"),
      () => renameSync(put(join(host.folder, "new"), "x"), join(host.folder, ".env")),
    ]) {
      await expect.poll(() => processesOf(home).length).toBeGreaterThan(8);
      change();
      await host.expectOnly([], ["cat .env"]);
    }
  });

  test("git works, but its hooks and config can't be changed", async () => {
    const host = await confinedHost();
    execFileSync("git", ["init", "-q", "repo"], { cwd: host.folder });
    await host.expectOnly(
      ["cd repo && touch a && git add a && git -c user.name=A -c user.email=a@b.test commit -m a"],
      [
        "touch repo/.git/hooks/pre-commit",
        "git -C repo config core.pager x",
        'python3 -c \'import os; os.rename("repo/.git", "repo/old")\'',
      ],
    );
  });

  test("toolchains in the home folder run, read-only and without their credentials", async () => {
    const home = scratch();
    const tool = (path) => put(join(home, path), "#!/bin/sh\n", { mode: 0o755 });
    for (const path of [
      ".nvm/versions/v1/bin/from-nvm",
      "own/bin/from-profile",
      ".cargo/bin/from-cargo",
      "agents/from-agent",
    ])
      tool(path);
    for (const path of [".cargo/credentials.toml", "own/notes", "Documents/notes"]) put(join(home, path), "x");
    put(join(home, ".nvm/nvm.sh"), "PATH=$NVM_DIR/versions/v1/bin:$PATH");
    put(
      join(home, "dotfiles/profile"),
      'export NVM_DIR="$HOME/.nvm"; . "$NVM_DIR/nvm.sh"\nexport PATH="$HOME/own/bin:$HOME/.cargo/bin:$HOME/work/bin:$PATH"',
    );
    symlinkSync("dotfiles/profile", join(home, ".profile"));
    const host = await confinedHost({ home, env: { PATH: `${home}/agents:${process.env.PATH}` } });
    symlinkSync("../Documents", join(host.folder, "bin"));
    await host.expectOnly(
      ["from-nvm", "from-profile", "from-cargo", "from-agent"],
      ["touch ~/.nvm/x", "cat ~/.cargo/credentials.toml", "cat ~/own/notes", "cat bin/notes"],
    );
  });

  test("the session's sockets and secrets are out of reach, but a project's socket and loopback are not", async () => {
    const home = scratch();
    const env = {
      DBUS_SESSION_BUS_ADDRESS: `unix:path=${home}/work/bus`,
      DISPLAY: ":77",
      SOME_API_TOKEN: "x",
      PLAIN: "x",
    };
    const host = await confinedHost({ home, env });
    mkdirSync(join(home, ".nvm"));
    const closed = ["work/bus", "work/docker.sock", ".nvm/agent", ".intentic/host/agent.sock"].map((name) =>
      join(home, name),
    );
    for (const path of [...closed, join(host.folder, "db")]) await listen([path]);
    const { port } = (await listen([0, "127.0.0.1"])).address();
    await host.expectOnly(
      [connect(join(host.folder, "db")), `echo > /dev/tcp/127.0.0.1/${port}`, "printenv PLAIN"],
      [...closed.map(connect), "printenv DISPLAY", "printenv DBUS_SESSION_BUS_ADDRESS", "printenv SOME_API_TOKEN"],
    );
  });

  test("is left no variable that would break a tool", async () => {
    const home = scratch();
    const git = { GIT_CONFIG_COUNT: "1", GIT_CONFIG_KEY_0: "http.extraHeader", GIT_CONFIG_VALUE_0: "private" };
    const host = await confinedHost({
      home,
      env: {
        ...git,
        npm_config_cache: "/srv/npm",
        XDG_CACHE_HOME: "/var/cache",
        PIP_CACHE_DIR: join(home, "work/pip"),
      },
    });
    await host.expectOnly(
      ["git init", "printenv PIP_CACHE_DIR"],
      ["printenv GIT_CONFIG_VALUE_0", "printenv npm_config_cache", "printenv XDG_CACHE_HOME"],
    );
    expect(await host.run("git config a.b c; true")).toMatch(/^Exit code 0 \(success\)\.\n[^]*Not saved: a\.b/);
  });

  test("a background child lives on, and a deadline still ends everything", async () => {
    const host = await confinedHost();
    expect(await host.run("(until [ -e go ]; do sleep 0.05; done; touch done) & echo hi")).toBe(succeeded("hi"));
    put(join(host.folder, "go"), "");
    await expect.poll(() => existsSync(join(host.folder, "done"))).toBe(true);
    expect(await host.run("trap '' TERM; setsid sleep 99 & sleep 99", { timeoutMs: 1000 })).toMatch(/^Timed out/);
    await expect.poll(() => processesOf(host.home)).toEqual([]);
  });

  test.each([false, true])("a job is confined too (terminal: %s)", async (terminal) => {
    const host = await confinedHost();
    put(join(host.home, "private"), "x");
    expect(
      (await host.call("start_job", { name: "j", command: "cat ~/private; echo over >&2", terminal, waitFor: "over" }))
        .text,
    ).toContain("No such file");
  });

  test("Ctrl+C on a terminal reaches the program, not the confinement", async () => {
    const host = await confinedHost();
    await host.call("start_job", { name: "py", command: "python3 -q", terminal: true, waitFor: ">>>" });
    await host.call("write_job", { name: "py", text: "\u0003", waitFor: "KeyboardInterrupt" });
    expect((await host.call("write_job", { name: "py", text: "6*7\n", waitFor: "42" })).text).toMatch(
      /is running\.\n--- screen[^]*42/,
    );
  });

  for (const SHELL of ["sh", "zsh", "fish", "pwsh"]) {
    test.skipIf(lacks(SHELL))(`runs in ${SHELL}`, async () => {
      const host = await confinedHost({ env: { SHELL } });
      expect(await host.run("echo hello > made; cat made")).toContain(succeeded("hello"));
      expect(readFileSync(join(host.folder, "made"), "utf8")).toBe("hello\n");
    });
  }

  test("does not start when a folder became a link after its mounts were planned", async () => {
    const host = shellHost();
    put(join(host.folder, "a", "secret"), "x");
    put(join(host.folder, "b", "secret"), "x");
    const confinement = {
      folders: [host.folder],
      writable: true,
      concealed: [join(host.folder, "a", "secret")],
      readOnly: [],
      hide: [],
      isHidden: () => false,
    };
    const request = {
      confinement,
      cwd: host.folder,
      shell: { file: "/bin/sh", profilePath: () => [] },
      terminal: false,
      signal: new AbortController().signal,
    };
    const {
      argv: [file, ...args],
    } = await (await assemble(host.machine).confinement()).enclose(request);
    const run = async () =>
      (await host.runner.run({ file, args: [...args, "/bin/echo", "ran"], timeoutMs: 30_000 })).stdout.toString();
    expect(await run()).toBe("ran\n");
    renameSync(join(host.folder, "a"), join(host.folder, "moved"));
    symlinkSync("b", join(host.folder, "a"));
    expect(await run()).toBe("");
  });
});

const confinementProblem = async ({ machine }) => (await assemble(machine).confinement()).problem();

describe("where confinement is unavailable", () => {
  test.each([
    ["missing", undefined, /install the package "bubblewrap"/],
    [
      "not permitted",
      "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1",
      /uid map.*user namespaces/,
    ],
  ])("%s: commands and jobs are refused with the fix", async (_name, bwrap, fix) => {
    const PATH = scratch();
    if (bwrap) put(join(PATH, "bwrap"), bwrap, { mode: 0o755 });
    const host = await confinedHost({ env: { PATH } });
    expect(await confinementProblem(host)).toMatch(fix);
    for (const [tool, more] of [
      ["run_command", {}],
      ["start_job", { name: "a" }],
      ["start_job", { name: "a", terminal: true }],
    ]) {
      expect(await host.call(tool, { command: "echo > ran", ...more })).toMatchObject({
        isError: true,
        text: expect.stringMatching(fix),
      });
      expect(host.audit.at(-1).outcome).toBe("refused");
    }
    expect(readdirSync(host.folder)).toEqual([]);
  });

  test("other systems are told that it needs Linux", async () => {
    const host = shellHost();
    expect(await confinementProblem({ ...host, machine: { ...host.machine, platform: "win32" } })).toMatch(
      /only on Linux/,
    );
  });
});
