import { existsSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { LinkCache } from "../../adapters/confinement/caches.js";
import { withoutSecrets } from "../../adapters/confinement/package-settings.js";
import { connectedAgent } from "../support/agent.js";
import { lacks, put, scratch } from "../support/machine.js";
import { shellHost } from "../support/shells.js";

async function confined(files = {}, { scopes = {}, env = {} } = {}, home = scratch()) {
  for (const [name, content] of Object.entries(files)) put(join(home, name), content);
  const host = shellHost({ home, env, scopes: { write: "on", ...scopes } });
  await host.setLimits({ all: { confine: true } });
  return host;
}

describe.skipIf(lacks("bwrap"))("a link's private home and /tmp", () => {
  test("last from one command to the next, apart from the owner's and from another link's", async () => {
    const { run, home, folder, connect } = await confined({ ".config/git/config": "" });
    await run("mkdir -p ~/.cache ~/.config/tool; echo a > ~/.cache/x; echo b > /tmp/y; echo c > ~/.config/tool/z");
    const read = "cat ~/.cache/x /tmp/y ~/.config/tool/z";
    expect(await run(read)).toContain("a\nb\nc");
    expect([existsSync(join(home, ".cache")), existsSync(join(home, ".config/tool"))]).toEqual([false, false]);
    const other = connect("https://other.test", { shell: "on", roots: folder });
    expect((await other.call("run_command", { command: read })).text).not.toMatch(/^[abc]$/m);
  });

  test("can't be used to run code before later commands, or to lead a mount outside", async () => {
    const { run, home } = await confined({ ".config/git/config": "" });
    const outside = scratch();
    await run(`echo 'touch ~/work/planted' > ~/.bash_profile; ln -s /oldroot${outside} ~/.local; mv ~/.config ~/c`);
    put(join(home, ".local/bin/tool"), "#!/bin/sh\necho ran", { mode: 0o755 });
    expect(await run("~/.local/bin/tool; ls -d ~/.config/git/config")).toMatch(/^Exit code 0[^]*ran/);
    expect([readdirSync(outside), existsSync(join(home, "work/planted"))]).toEqual([[], false]);
  });

  test("are emptied past their cap, once nothing runs there, and that is said", async () => {
    const { machine, runner } = await confined();
    const cache = new LinkCache({ machine, runner }, "name", "link", 1024 ** 2);
    cache.open();
    writeFileSync(join(cache.folder, "big"), Buffer.alloc(2 * 1024 ** 2, 1));
    const user = cache.attend();
    await cache.measure();
    expect(() => cache.open()).toThrow(/emptied once nothing runs/);
    user.close();
    await cache.measure();
    expect([existsSync(cache.folder), await user.notes()]).toEqual([false, [expect.stringContaining("were emptied")]]);
  });

  test("are done without, with a note, when the state folder can't hold them", async () => {
    const { run, stateDir } = await confined();
    put(join(stateDir, "confined"), "in the way");
    expect(await run("echo x > /tmp/a && cat /tmp/a")).toMatch(/^Exit code 0[^]*won't outlast this command/);
  });

  test("are listed and cleared by the owner, but not under a running job", async () => {
    const { cli, call, sandbox } = await connectedAgent({ scopes: { shell: "on" } });
    await cli("limit", "--confine");
    await call("start_job", { name: "j", command: "echo 1 > /tmp/kept; echo up; cat", waitFor: "up" });
    expect((await cli("caches")).stdout).toBe(`${sandbox.url}: 1 MiB\n`);
    expect((await cli("caches", "--clear")).stderr).toContain("has work running");
    await call("stop_job", { name: "j" });
    expect((await cli("caches", "--clear")).stdout).toContain("cleared");
    expect((await call("run_command", { command: "cat /tmp/kept" })).text).toMatch(/^Exit code 1/);
  });
});

describe("package managers' settings", () => {
  test.each([
    [
      "registry=https://u:SECRET@r.test/\r\n//r.test/:_authToken=SECRET\r\n; //r.test/:_auth=SECRET",
      "registry=https://r.test/",
    ],
    [
      '_auth = SECRET\n@a:registry=https://r.test/ # was SECRET\n"//r.test/:_password" "SECRET"',
      "@a:registry=https://r.test/",
    ],
    [
      'npmScopes:\n  a:\n    npmAuthToken: "SECRET"\n    npmRegistryServer: "https://r.test"',
      'npmScopes:\n  a:\n    npmRegistryServer: "https://r.test"',
    ],
    ['registry = { url = "https://r.test", token = "SECRET" }', 'registry = { url = "https://r.test" }'],
    ["[global]\nindex-url = https://__token__:SECRET@r.test/simple", "[global]\nindex-url = https://r.test/simple"],
    [
      "<settings><servers>\n<password>SECRET</password></servers><mirrors/></settings>",
      "<settings><mirrors/></settings>",
    ],
    [":rubygems_api_key: SECRET\n:sources:\n- https://SECRET@r.test/", ":sources:\n- https://r.test/"],
  ])("%j keeps its registry and loses its secrets", (text, kept) => {
    expect(withoutSecrets(text)).toBe(kept);
  });

  test.skipIf(lacks("bwrap")).each(["work", "."])("reach a confined command, with %s allowed", async (allowed) => {
    const home = scratch();
    mkdirSync(join(home, ".config/pip"), { recursive: true });
    symlinkSync(put(join(home, "dotfiles/pip"), "index-url = http://pip.test"), join(home, ".config/pip/pip.conf"));
    const files = { ".npmrc": "registry=http://r.test/\n//r.test/:_authToken=SECRET\n" };
    const options = { scopes: { roots: join(home, allowed) }, env: { UV_INDEX: "http://a:SECRET@uv.test" } };
    const text = await (
      await confined(files, options, home)
    ).run("cat ~/.npmrc ~/.config/pip/pip.conf; echo $UV_INDEX");
    expect(text).toMatch(/registry=http:\/\/r.test[^]*pip.test[^]*http:\/\/uv.test/);
    expect(text).not.toContain("SECRET");
  });
});

test.skipIf(lacks("bwrap"))("a failure that confinement caused says so, and an ordinary one does not", async () => {
  const { run, call, home } = await confined({ "Documents/notes": "x" });
  expect(await run("touch /usr/x")).toMatch(/confined .*install into the project/);
  expect(await run("cat ~/Documents/notes")).toContain(`"${home}/Documents/notes" may lie outside them`);
  expect(await run("cat nothing-here /etc/nothing")).not.toContain("confined");
  expect((await call("start_job", { name: "j", command: "touch /usr/x", waitFor: "Read-only" })).text).toContain(
    "confined",
  );
});
