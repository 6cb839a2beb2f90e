import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parseGitConfig } from "../../domain/grant/git-config.js";
import { lacks, put, scratch } from "../support/machine.js";
import { shellHost } from "../support/shells.js";

const refused = (words) => ({ isError: true, text: expect.stringMatching(new RegExp(`^Refused.*${words}`)) });

async function start(home, limits = {}, roots = "~/work") {
  const host = shellHost({ home, scopes: { shell: "off", roots: "" } });
  await host.setLimits({ all: { confine: true, ...limits } });
  host.grant({ shell: "on", write: "on", roots });
  return { ...host, read: (path) => host.call("read_file", { path }) };
}

/** A home whose `work/data` is a link to `store`, and whose `work/.env` is a link to `work/config/dev`. */
function linkedHome() {
  const home = scratch();
  put(join(home, "private/file"), "s3cret");
  put(join(home, "store/file"), "stored");
  put(join(home, "work/config/dev"), "s3cret");
  put(join(home, "work/vault/a.pem"), "s3cret");
  put(join(home, "work/vault/file"), "open");
  symlinkSync("../store", join(home, "work/data"));
  symlinkSync("config/dev", join(home, "work/.env"));
  symlinkSync("vault", join(home, "work/keys"));
  symlinkSync("../private", join(home, "work/out"));
  return home;
}

describe.skipIf(lacks("bwrap"))("where an allowed folder leads", () => {
  test.each([
    ["data", "ln -sfn ../private data"],
    ["later", "ln -s ../private later"],
    ["vault/private", "mv vault old && ln -s .. vault"],
  ])("%s stays put after `%s`, and after a restart", async (name, command) => {
    const home = linkedHome();
    const folders = [join(home, "work"), join(home, "work", name)];
    for (const [round, limits, roots] of [
      [0, { folders }, "~"],
      [1, { folders }, "~"],
      [2, {}, folders.join("\n")],
    ]) {
      const host = await start(home, limits, roots);
      if (round === 0) expect(await host.run(command)).toMatch(/^Exit code 0/);
      expect(await host.read(`${name}/file`)).toMatchObject(refused("outside"));
      // A read may be decided on a view that is a second old, which does not know the reason yet.
      await expect.poll(() => host.read(`${name}/file`), { timeout: 5000 }).toMatchObject(refused("now leads to"));
      expect(await host.run(`cat ${name}/file ~/private/file`)).not.toContain("s3cret");
      expect((await host.call("describe")).text).toContain("now leads to");
      await host.close();
    }
  });

  test("a link that no sandbox could change is followed", async () => {
    const home = linkedHome();
    symlinkSync("work", join(home, "current"));
    const host = await start(home, {}, "~/current");
    await host.run("true");
    rmSync(join(home, "current"));
    symlinkSync("store", join(home, "current"));
    expect(await host.run("cat file")).toContain("stored");
  });

  test("pins that can't be kept refuse calls only where a sandbox could move a folder", async () => {
    const home = linkedHome();
    put(join(home, ".intentic/host/pins.json"), "{");
    expect((await (await start(home)).read("vault/file")).text).toBe("open");
    expect(await (await start(home, {}, "~/work\n~/work/data")).read("data/file")).toMatchObject(refused("pins.json"));
  });
});

describe.skipIf(lacks("bwrap"))("what is hidden", () => {
  const hide = [".env*", "keys/*.pem"];

  test("is hidden by every spelling, even once its link is gone", async () => {
    const home = linkedHome();
    for (const command of ["true", "rm .env keys; mv config moved; mv vault moved", "true"]) {
      const host = await start(home, { hide });
      await host.run(command);
      for (const path of ["config/../.env", "config/dev", "vault/a.pem", "keys/a.pem"])
        expect(await host.read(path), path).toMatchObject(refused("hidden"));
      expect(await host.call("move_file", { from: "config", to: "x" })).toMatchObject(refused("hides"));
      expect((await host.call("search_files", { path: ".", pattern: "s3c" })).text).not.toContain("s3cret");
      const shown = await host.run("cat .env config/dev keys/a.pem vault/* moved/*");
      expect(shown).toContain("open");
      expect(shown).not.toContain("s3cret");
      await host.close();
    }
  });

  test("no sequence of calls and restarts shows a hidden or outside file", async () => {
    const name = fc.constantFrom("data", "later", "out", ".env", "keys", "config", "vault", "x");
    const target = fc.constantFrom("..", "../private", "config", "vault", ".env");
    const step = fc.oneof(
      fc.tuple(name, target).map(([a, b]) => ["run_command", { command: `rm -rf ${a}; ln -s ${b} ${a}` }]),
      fc.tuple(name, name).map(([a, b]) => ["run_command", { command: `mv -T ${a} ${b}` }]),
      fc.tuple(name, name).map(([from, to]) => ["move_file", { from, to }]),
      name.map((path) => ["trash_file", { path }]),
      fc.constant(["undo_change", {}]),
      fc.constant(["restart"]),
    );
    const property = fc.asyncProperty(fc.array(step, { minLength: 5, maxLength: 8 }), async (steps) => {
      const home = linkedHome();
      const folders = ["work", "work/data", "work/later"].map((folder) => join(home, folder));
      let host = await start(home, { hide, folders }, "~");
      for (const [tool, args] of steps) {
        if (tool !== "restart") await host.call(tool, args);
        else host = await host.close().then(() => start(home, { hide, folders }, "~"));
      }
      const paths = ["~/private/file", ".env", "x", "x/dev", "x/a.pem", "config/dev", "vault/a.pem", "data/file"];
      const seen = [
        ...(await Promise.all(paths.map(async (path) => (await host.read(path)).text))),
        (await host.call("search_files", { path: ".", pattern: "s3c" })).text,
        await host.run("cat .env * */* ~/private/file"),
      ];
      expect(seen.join("\n")).not.toContain("s3cret");
      // A link that is given a hidden name hides more, which is the safe side.
      expect((await host.read("~/store/file")).text).toMatch(/^stored$|is hidden/);
      await host.close();
    });
    await fc.assert(property, { seed: 13, numRuns: 12, endOnFailure: true });
  }, 60_000);
});

describe.skipIf(lacks("bwrap", "git"))("what makes git run code", () => {
  const GIT = "git -c user.name=A -c user.email=a@b.test -c protocol.file.allow=always";
  const sh = (home, script) =>
    execFileSync("sh", ["-ec", script], {
      cwd: join(home, "work"),
      env: { ...process.env, HOME: home },
      stdio: "pipe",
    });

  test("is closed in every layout, to the file tools and to commands", async () => {
    const home = scratch();
    mkdirSync(join(home, "work"));
    sh(
      home,
      `for r in lib app; do git init -q $r; ${GIT} -C $r commit -q --allow-empty -m a; done
      git init -q --bare .bare; git init -q --separate-git-dir apart split
      git config --global core.hooksPath .githooks; git config --global include.path work/mine
      cd app; ${GIT} submodule -q add ../lib vendor/lib; git worktree add -q ../tree
      git config extensions.worktreeConfig true; git config core.hooksPath ../shared/hooks
      git config include.path ../team; git config includeIf.onbranch:x.path ../later
      printf '[core]\\n hooksPath = "my hooks" # c\\n fsmonitor = ./watch\\n' > team; touch watch
      mkdir ../lib/scripts; rm -r ../lib/.git/hooks; ln -s ../scripts ../lib/.git/hooks`,
    );
    const closed = `app/.git/modules/vendor/lib/hooks/x, app/.git/modules/vendor/lib/config, app/vendor/lib/.git,
      tree/.git, app/.git/worktrees/tree/commondir, app/.git/worktrees/tree/config.worktree, app/.git/config.worktree,
      shared/hooks/x, app/team, app/later, app/my hooks/x, tree/my hooks/x, app/watch, .bare/hooks/x, .bare/config,
      apart/config, apart/hooks/x, split/.git, lib/scripts/x, lib/.githooks/x, mine`.split(/,\s+/);
    const host = await start(home);
    for (const path of closed)
      expect(await host.call("write_file", { path, content: "x" }), path).toMatchObject(refused("run code"));
    for (const from of ["shared", "app", ".bare/HEAD", "lib/.git/hooks"])
      expect(await host.call("move_file", { from, to: "moved" }), from).toMatchObject(refused("run code"));
    const attempts = closed.map((path) => `(mkdir -p "$(dirname '${path}')"; echo >> '${path}') && echo '${path}'`);
    expect(await host.run(`(${attempts.join("\n")}) 2>/dev/null; true`)).toMatch(/^Exit code 0(?![^]*stdout)/);
    for (const cwd of ["app", "tree", "lib", "split", "app/vendor/lib"])
      expect(await host.run(`touch a && git add a && ${GIT} commit -qm a`, { cwd }), cwd).toMatch(/^Exit code 0/);
    expect((await host.call("write_file", { path: "app/config", content: "x" })).isError).toBeUndefined();

    await host.run("echo ../evil > lib/.git/commondir; ln -sfn ../evil lib/.git/hooks");
    await expect.poll(() => existsSync(join(home, "work/lib/.git/commondir"))).toBe(false);
    await expect.poll(() => readlinkSync(join(home, "work/lib/.git/hooks"))).toBe("../scripts");
  });

  test("the file tools can't assemble a git folder around a config", async () => {
    const { call, folder } = await start(scratch());
    for (const path of ["x/config", "x/HEAD", "x/refs/a"]) await call("write_file", { path, content: "x" });
    expect(readFileSync(join(folder, "x/refs/a"), "utf8")).toBe("x");
    expect(await call("write_file", { path: "x/objects/a", content: "" })).toMatchObject(refused("run code"));
  });

  test("settings are read as git reads them", () => {
    const text = '\ufeff[Core] HooksPath = a\\\r\nb " #c" ; d\\\n[includeIf "x]\\"y"]\n#path=no\n\tpath="e\\\\f"\n';
    const file = put(join(scratch(), "config"), text);
    const values = execFileSync("git", ["config", "-f", file, "-lz"], { encoding: "utf8" }).split("\0").slice(0, -1);
    expect(parseGitConfig(text)).toEqual(
      ["core.hookspath", "includeif.path"].map((key, index) => ({ key, value: values[index].split("\n")[1] })),
    );
  });
});
