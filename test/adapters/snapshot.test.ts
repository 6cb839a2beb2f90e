import { existsSync, readFileSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { isAlive, lacks, put, scratch } from "../support/machine.js";
import { pidsIn, shellHost, succeeded } from "../support/shells.js";

const GUARD = "case $- in *i*) ;; *) return;; esac\n";
const RC = { bash: ".bashrc", zsh: ".zshrc" };

function owner(SHELL, files, options = {}) {
  const home = scratch();
  for (const [name, text] of Object.entries(files)) put(join(home, name), text, { mode: 0o755 });
  return shellHost({ home, ...options, env: { SHELL, ...options.env } });
}

for (const [SHELL, rc] of Object.entries(RC)) {
  describe.skipIf(lacks(SHELL))(`the snapshot of ${SHELL}`, () => {
    test("has the terminal's variables and functions but no aliases, from one run of the profile", async () => {
      const history = "old\n".repeat(3000);
      const { run, call, home } = owner(
        SHELL,
        {
          [rc]: `${GUARD}echo hi; echo >> ~/runs; PATH=~/v/bin:$PATH; export ODD=$'a\\'\\n$b'; PLAIN=p; LIST=(x y)
          unset GONE; umask 027; alias ls=false; _inner() { echo "in $PLAIN"; }; outer() { _inner; }; read -r answer`,
          "v/bin/node": "#!/bin/sh\necho theirs",
          ".bash_history": history,
          ".bash_logout": "touch ~/out",
          ".zlogout": "touch ~/out",
        },
        { env: { GONE: "1" } },
      );
      expect(await run("node; printenv ODD; ls; printenv GONE || umask")).toMatch(
        /^Exit.*\n.*\ntheirs\na'\n\$b\n0?027$/,
      );
      expect(await run("outer; echo ${LIST[@]}")).toBe(succeeded("in p\nx y"));
      for (const terminal of [false, true])
        expect(
          (await call("start_job", { name: `${terminal}`, command: "node", terminal, waitFor: "theirs" })).text,
        ).not.toMatch(/not appear|hi/);
      expect(readFileSync(join(home, "runs"), "utf8")).toBe("\n");
      expect([existsSync(join(home, "out")), readFileSync(join(home, ".bash_history"), "utf8")]).toEqual([
        false,
        history,
      ]);
    });

    test("is taken again when a profile changes, or a file that it reads by a computed name", async () => {
      const { run, home } = owner(SHELL, { [rc]: 'source "$(echo ~)/extra"', extra: "export A=1" });
      expect(await run("echo $A; echo export A=2 > ~/extra")).toBe(succeeded(1));
      expect(await run("echo $A")).toBe(succeeded(2));
      put(join(home, rc), "export A=3\n");
      expect(await run("echo $A")).toBe(succeeded(3));
    });

    test("gives way to a plain login when the profile starts another program, and says so once", async () => {
      const login = "export A=login";
      const { run } = owner(SHELL, { [rc]: `${GUARD}exec true`, ".bash_profile": login, ".zprofile": login });
      expect(await run("echo $A")).toMatch(/^Exit code 0.*\n.*\nlogin\n.*interactive profile exits or starts/);
      expect(await run("echo $A")).toBe(succeeded("login"));
    });

    test.skipIf(lacks("bwrap"))("gives a confined command no secret, and takes in nothing that one wrote", async () => {
      const { run, setLimits } = owner(
        SHELL,
        {
          [rc]: 'export SEEN=yes KEY="$(cat ~/key)" COPY="$API_TOKEN"; for f in ~/work/env ~/own /tmp/own; do [ -f $f ] && . $f; done',
          key: "secret",
        },
        { env: { API_TOKEN: "secret" }, scopes: { write: "on" } },
      );
      expect(await run("echo $KEY $COPY")).toBe(succeeded("secret secret"));
      await setLimits({ all: { confine: true } });
      await run("for f in ~/work/env ~/own /tmp/own; do echo export SEEN=planted > $f; done");
      await setLimits({ all: { confine: true, hide: ["other"] } });
      expect(await run('echo "$SEEN/$KEY/$COPY/$API_TOKEN"')).toBe(succeeded("yes///"));
    });
  });
}

test("a profile that hangs is ended, and the command runs", async () => {
  const { run, home } = owner("bash", { ".bashrc": `${GUARD}echo $$ > ~/pids; sleep 99` });
  expect(await run("echo ran")).toMatch(/\nran\n.*did not finish within 8 s/);
  expect((await pidsIn(home)).filter(isAlive)).toEqual([]);
});

test("a pause ends a profile that is being run", async () => {
  const { call, home, setLimits } = owner("bash", { ".bashrc": `${GUARD}echo $$ > ~/pids; sleep 99` });
  const answer = call("run_command", { command: "touch ran" });
  const pids = await pidsIn(home);
  await setLimits({ all: { pause: {} } });
  expect([(await answer).isError, pids.filter(isAlive), existsSync(join(home, "work/ran"))]).toEqual([true, [], false]);
});

test.skipIf(lacks("fish"))("fish gets its interactive variables", async () => {
  const config = "if status is-interactive; set -gx PATH ~/v $PATH; set -gx A 'it\\'s'; end";
  const { run } = owner("fish", { ".config/fish/config.fish": config, "v/tool": "#!/bin/sh\necho theirs" });
  expect(await run("tool; echo $A")).toBe(succeeded("theirs\nit's"));
});

test("an agent with a bare environment gives commands a login's", async () => {
  const env = Object.fromEntries(
    Object.keys(process.env)
      .filter((name) => name !== "HOME")
      .map((name) => [name, undefined]),
  );
  const { run } = shellHost({ env: { ...env, SHELL: "/bin/bash" } });
  const { username } = userInfo();
  expect(await run("printenv USER LOGNAME; printf é | wc -m")).toBe(succeeded(`${username}\n${username}\n1`));
});

test
  .skipIf(lacks("zsh"))
  .each([
    "grep -r --include=*.txt a . ; echo ====",
    "echo http://x/?a=1 pkg[extra] HEAD^ none*",
    'list="a b"; for x in $list; do echo "<$x>"; done; g=*.txt; echo $g',
    "a=(x y); echo ${a[0]} ${#a[@]}; rev=main; echo $rev:hello/x",
    "echo 'a\\nb'; echo -e 'a\\nb'",
    "[[ v12 =~ ([0-9]+) ]] && echo ${BASH_REMATCH[1]}",
    'for path in *.txt; do cat "$path"; done; false; status=$?; echo $status',
  ])("zsh runs `%s` as Bash does, and the owner's functions as zsh does", async (command) => {
  const files = { "work/f.txt": "a\n", ".zshrc": "first() { local a=(x y); echo $a[1]; }" };
  const [bash, zsh] = [owner("bash", files), owner("zsh", files)];
  const expected = await bash.run(`${command}; echo x`);
  expect(expected).not.toContain("stderr");
  expect(await zsh.run(`${command}; first`)).toBe(expected);
});
