import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { lacks, put, scratch } from "../support/machine.js";
import { shellHost } from "../support/shells.js";

const OK = /^Exit code 0/;

/** The owner has `work/app`, which tracks a hidden file and folder, and an empty `work/remote.git`. */
async function project({ prepare = "", roots = "~/work", hide = [".env*", "secrets"] } = {}) {
  const home = scratch();
  mkdirSync(join(home, "work/app"), { recursive: true });
  const owner = (script) =>
    execFileSync("sh", ["-ec", script], {
      cwd: join(home, "work/app"),
      env: { PATH: process.env.PATH, HOME: home },
      encoding: "utf8",
      stdio: "pipe",
    }).trim();
  put(join(home, ".gitconfig"), "[include]\npath = dotfiles/me\n[init]\ndefaultBranch = main\n");
  put(join(home, "dotfiles/me"), '[user]\nname = Owner\nemail = o@example.test\n[protocol "file"]\nallow = always\n');
  owner(`git init -q --bare ../remote.git; git init -q; mkdir secrets; echo old | tee a .env secrets/key
    git add .; git commit -qm first; echo s3cret | tee .env .env.local secrets/key\n${prepare}`);
  const host = shellHost({ home, scopes: { shell: "off", roots: "" } });
  await host.setLimits({ all: { confine: true, hide } });
  host.grant({ shell: "on", write: "on", roots });
  const run = (command, cwd = "~/work/app") => host.run(`set -e\n${command}`, { cwd });
  return { home, host, owner, run };
}

describe.skipIf(lacks("bwrap", "git"))("git in a confined command", () => {
  test("reads as usual with writing off, and still shows no credentials", async () => {
    const { host, run } = await project({ prepare: "git config --global http.extraHeader 'Authorization: s3cret'" });
    host.grant({ shell: "on", roots: "~/work" });
    expect(await run("git status --short; git config user.name")).toMatch(/^Exit code 0.*\n.*\nOwner$/);
    expect(await run("cat ~/.gitconfig")).not.toContain("s3cret");
  });

  test("the model can undo what a command put beside a repository that it made", async () => {
    const { home, host, run } = await project();
    expect(await run("git init -q sub; mkdir sub/src; echo 1 > sub/src/a; echo new > a")).toMatch(OK);
    const undone = await host.call("undo_change", { since: "1h" });
    expect(undone.text).toContain("These folders stay");
    expect(readdirSync(join(home, "work/app/sub"))).toEqual([".git"]);
    expect(readFileSync(join(home, "work/app/a"), "utf8")).toBe("old\n");
  });

  test("leaves hidden files out of what it commits, and no trace in the owner's index", async () => {
    const { owner, run } = await project();
    expect(await run("git status --short")).toBe("Exit code 0 (success).");
    const text = await run(`echo 1 >> a; git commit -qam one; echo b > b; git add -A; git commit -qm two
      echo 2 >> a; touch c; git stash -qu; git checkout -qb other HEAD~; git switch -q main; git stash pop -q
      mkdir sub; cd sub; git -C .. add .; git commit -qm three; cd ..; git reset -q --hard; git clean -fdq
      git diff HEAD; ! cat .env secrets/key`);
    expect(text).toMatch(OK);
    expect(text).not.toMatch(/s3cret|intentic-host:/);
    expect(owner("git diff --name-status HEAD~3 HEAD")).toBe("M\ta\nA\tb\nA\tc");
    expect(owner("git ls-files -v | cut -c1 | sort -u")).toBe("H");
    expect(owner("git status --short")).toBe("M .env\n M secrets/key\n?? .env.local");
  });

  test("is wrapped when only the profile puts it on PATH", async () => {
    const { owner, run } = await project({
      prepare: `mkdir -p ~/tools/bin; cp "$(git --exec-path)/git" ~/tools/bin
        echo 'export PATH="$HOME/tools/bin:$PATH"' > ~/.bash_profile`,
    });
    expect(await run("command -v git; echo 1 >> a; git commit -qam one")).toMatch(/^Exit code 0[^]*tools\/bin\/git/);
    expect(owner("git diff --name-status HEAD~ HEAD")).toBe("M\ta");
  });

  test("says so when another git drops a hidden folder, with a remedy that works", async () => {
    const { owner, run } = await project({ prepare: 'cp "$(git --exec-path)/git" ../own-git', hide: ["secrets"] });
    const text = await run("(exec -a git ../own-git commit -qam one)");
    expect(text).toMatch(/no longer tracks "\S+\/secrets", which the owner hides/);
    expect(await run("git reset -q HEAD~ -- secrets; git commit -q --amend -m one")).not.toContain("no longer");
    expect(owner("git diff --name-status HEAD~ HEAD")).toBe("M\t.env");
  });

  test("a program that git starts can use another repository", async () => {
    const { owner, run } = await project();
    const text = await run(`echo 1 >> a; git commit -qam one
      git rebase -q -x 'unset GIT_DIR GIT_WORK_TREE; git init -q /tmp/t; cd /tmp/t; touch t; git add t' HEAD~
      git -C /tmp/t ls-files`);
    expect(text).toMatch(/^Exit code 0[^]*stdout ---\nt$/m);
    expect(owner("git status -s -uno")).toBe("M .env\n M secrets/key");
  });

  test("keeps what the owner stages while it runs", async () => {
    const hook =
      "printf '#!/bin/sh\\ntouch .git/in; until [ -e .git/go ]; do sleep 0.05; done' > .git/hooks/post-commit";
    const { owner, run } = await project({ prepare: `${hook}; chmod +x .git/hooks/post-commit` });
    const running = run("echo 1 >> a; git commit -qam one");
    await expect.poll(() => owner("ls .git")).toMatch(/^in$/m);
    owner("touch mine; git add mine; touch .git/go");
    expect(await running).toMatch(OK);
    expect(owner("git diff --cached --name-status")).toBe("A\tmine");
  });

  test("saves remotes, upstreams and an identity, and the settings stay closed afterwards", async () => {
    const hook = `printf '#!/bin/sh\\ngit init -q /tmp/t; git -C /tmp/t config a.b c; echo hooked' > .git/hooks/pre-push
      chmod +x .git/hooks/pre-push`;
    const { owner, run } = await project({ prepare: hook });
    const text =
      await run(`git remote add origin ../remote.git; git push -qu origin main; git push -q origin main:x main:y
      git switch -q --track origin/x; git branch -m x renamed; git checkout -q y; git branch -qu origin/main
      git branch -q gone origin/x; git branch -qd gone; git config user.name 'A "B" #c'; git branch -m y z
      ! (echo >> .git/config) 2>/dev/null`);
    expect(text).toMatch(/^Exit code 0[^]*hooked/);
    expect(text).not.toMatch(/error|fatal|warning|Not saved/);
    expect(owner("git for-each-ref --format='%(HEAD)%(refname:short) %(upstream:short)' refs/heads")).toBe(
      "main origin/main\n renamed origin/x\n*z origin/main",
    );
    expect(owner("git config user.name")).toBe('A "B" #c');
    expect(owner("cat .git/config")).not.toMatch(/gone|"x"|"y"|\n\n/);
  });

  test("refuses each setting that runs code, with the remedy", async () => {
    const { home, run } = await project();
    const config = () => readFileSync(join(home, "work/app/.git/config"), "utf8");
    const before = config();
    for (const [name, value] of [
      ["core.fsmonitor", "./x"],
      ["include.path", "../x"],
      ["alias.x", "!x"],
      ["remote.o.url", "ext::x"],
      ["branch.main.remote", "helper://x"],
      ["submodule.s.update", "!x"],
      ["user.name", "[core] pager = x"],
    ])
      expect(await run(`git config ${name} '${value}'`)).toMatch(RegExp(`^Exit code 1[^]*Not saved: ${name}.*git -c`));
    expect(config()).toBe(before);
  });

  test("adds a worktree that the owner can use", async () => {
    const { owner, run } = await project({ prepare: "git remote add origin ../remote.git; git push -q origin main:x" });
    expect(await run("git worktree add -q ../tree x; cd ../tree; echo 1 >> a; git commit -qam one")).toMatch(OK);
    expect(await run("echo 2 >> a; git commit -qam two; git push -qu origin x:y", "~/work/tree")).toMatch(OK);
    expect(await run("git worktree remove ../tree")).toMatch(/^Exit code 1[^]*The owner can run/);
    expect(owner("git -C ../tree status -sb")).toBe("## x...origin/y");
    expect(await run("git worktree add -q /tmp/away")).toContain("outside the allowed folders");
  });

  test("works in a linked worktree whose repository lies outside, and opens no other repository", async () => {
    const prepare = "git worktree add -q ~/tree; git worktree add -q ~/unseen; git init -q ~/private";
    const { home, owner, run } = await project({ prepare, roots: "~/tree" });
    const inTree = (command) => run(command, "~/tree");
    expect(
      await inTree(`echo 1 >> a; git commit -qam one; git remote add o https://example.test/r; git gc -q
        git worktree prune 2>/dev/null || true; mkdir fake; echo 'gitdir: ${home}/private/.git' > fake/.git`),
    ).toMatch(OK);
    expect(owner("git log -1 --format=%s tree; git remote; git -C ~/unseen status -sb")).toBe("one\no\n## unseen");
    for (const command of ["cat ~/work/app/a", "touch ~/work/app/.git/hooks/x", "ls ~/private/.git"])
      expect(await inTree(command), command).not.toMatch(OK);
  });

  test("fetches submodules, and updates those that are there", async () => {
    const { owner, run } = await project({
      prepare: `git init -q ../lib; git -C ../lib commit -q --allow-empty -m 1; git -C ../lib commit -q --allow-empty -m 2
        git submodule -q add ../lib lib; git commit -qm lib; git clone -q . ../copy`,
    });
    expect(await run("git submodule update --init", "~/work/copy")).toMatch(OK);
    expect(owner("git -C ../copy submodule status")).toMatch(/^\w+ lib/);
    owner("git -C ../copy/lib checkout -q HEAD~");
    expect(await run("git submodule update --init --recursive", "~/work/copy")).toMatch(/^Exit code 0[^]*checked out/);
    expect(owner("git -C ../copy/lib log -1 --format=%s; git -C ../copy status -s")).toBe("2");
  });

  test("has the owner's settings, without their credentials", async () => {
    const { run } = await project({
      prepare: `echo '*.log' > ~/ignored; git config --global core.excludesFile '~/ignored'
        mkdir -p ~/.config/git; echo 'a mine' > ~/.config/git/attributes
        git config --global 'includeIf.gitdir:~/work/.path' job; git config -f ~/job user.email job@example.test
        git config -f ~/job http.extraHeader 'Authorization: s3cret'; git config --global github.token s3cret
        git config --global url.https://s3cret@example.test/.insteadOf ex:; git config --global alias.r remote
        mkdir ~/hooks; printf '#!/bin/sh\\necho hooked' > ~/hooks/pre-commit; chmod +x ~/hooks/*
        git config --global core.hooksPath '~/hooks'`,
    });
    const text = await run(`touch x.log; git status -s; git check-attr mine a; git var GIT_AUTHOR_IDENT
      git r add o ex:r; git remote get-url o; cat ~/.gitconfig ~/job; git commit -q --allow-empty -m a`);
    expect(text).toContain("hooked");
    expect(text).toMatch(/stdout ---\na: mine: set\nOwner <job@example.test>.*\nhttps:\/\/example.test\/r\n/);
    expect(text).not.toContain("s3cret");
  });
});
