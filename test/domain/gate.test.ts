import { existsSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { createHarness } from "../../adapters/memory/harness.js";
import { put, scratch } from "../support/machine.js";
import { realHost } from "../support/real-host.js";

const refused = (words) => ({ isError: true, text: expect.stringMatching(new RegExp(`^Refused.*${words}`)) });

describe("allowed folders", () => {
  test.each([
    [{}, []],
    [{ sandboxes: "on", sandboxRemove: "on" }, []],
    [{ screen: "on", roots: " \r\n" }, ["/home/owner"]],
    [{ shell: " ON ", roots: null }, ["/home/owner"]],
    [{ shell: "on", roots: "Documents" }, []],
    [{ shell: "on", roots: ["/srv"] }, []],
    [{ shell: true }, []],
    [null, []],
  ])("%j allows %j", async (scopes, folders) => {
    const { session, grant } = createHarness({ scopes: { shell: "on", roots: "/before" } });
    grant(scopes);
    expect((await session.describe()).roots).toEqual(folders);
  });

  test("a line that can't be understood is named in refusals and in describe", async () => {
    const { call } = createHarness({ scopes: { shell: "on", roots: "Documents" } });
    expect(await call("run_command", { command: "true" })).toMatchObject(
      refused('No folder.*"Documents".*Folders it may touch'),
    );
    expect((await call("describe")).text).toContain('"Documents"');
  });

  test("the switch is named when a switch and a folder both refuse", async () => {
    expect(await createHarness().call("write_file", { path: "/etc/x", content: "" })).toMatchObject(
      refused('"Create and change files"'),
    );
  });

  test("each link has its own grant", async () => {
    const harness = createHarness({ scopes: { write: "on" } });
    expect(await harness.connect("https://b.test", {}).call("write_file", { path: "a", content: "" })).toMatchObject(
      refused("switched off"),
    );
  });

  test("a Windows network path outside the grant is refused without being looked up", async () => {
    const asked = [];
    const paths = { realPath: async (path) => (asked.push(path), path) };
    const { call } = createHarness({ platform: "win32", scopes: { write: "on" }, ports: { paths } });
    expect(await call("read_file", { path: "//server.test/share/x" })).toMatchObject(refused("outside"));
    expect(await call("read_file", { path: "c:/users/OWNER/.SSH/id" })).toMatchObject(refused("protected"));
    expect(asked.filter((path) => path.includes("server"))).toEqual([]);
  });
});

describe("a path is judged by where it leads", () => {
  test("out through a link, a dangling link or dots", async () => {
    const { call, home, folder } = realHost({ scopes: { write: "on", shell: "on" } });
    put(join(home, "outside", "deep", "secret"), "s3cret");
    put(join(home, "work2", "secret"), "s3cret");
    symlinkSync("../outside/deep", join(folder, "out"));
    symlinkSync("../outside/new", join(folder, "dangling"));
    symlinkSync("loop", join(folder, "loop"));
    for (const path of [
      "out/secret",
      "out/../deep/secret",
      "missing/../out/secret",
      "../work2/secret",
      "~/work2/secret",
    ]) {
      expect(await call("read_file", { path }), path).toMatchObject(refused("outside"));
    }
    for (const path of ["dangling", "dangling/below", "out/new/file"])
      expect(await call("write_file", { path, content: "x" }), path).toMatchObject(refused("outside"));
    expect(existsSync(join(home, "outside", "new"))).toBe(false);
    expect(await call("run_command", { command: "true", cwd: "out" })).toMatchObject(refused("outside"));
    expect(await call("read_file", { path: "loop" })).toMatchObject(refused("loop"));
    expect(await call("read_file", { path: "a\0b" })).toMatchObject(refused("NUL"));

    expect((await call("trash_file", { path: "out" })).isError).toBeUndefined();
    expect(readFileSync(join(home, "outside", "deep", "secret"), "utf8")).toBe("s3cret");
  });

  test("an allowed folder that is a link works in both spellings, and can't be trashed in either", async () => {
    const home = scratch();
    put(join(home, "real", "a.txt"), "a");
    symlinkSync("real", join(home, "alias"));
    const { call } = realHost({ home, scopes: { write: "on", roots: "~/alias\n~" } });
    for (const name of ["alias", "real"]) {
      expect((await call("read_file", { path: `~/${name}/a.txt` })).text).toBe("a");
      expect(await call("trash_file", { path: `~/${name}` })).toMatchObject(refused("allowed folder"));
    }
  });
});

describe("protected places", () => {
  test("Intentic's own files, whatever the grant", async () => {
    const { call, stateDir } = realHost({
      scopes: { write: "on", shell: "on", roots: "/\n~/.intentic\n~/.intentic/host" },
    });
    put(join(stateDir, "config.json"), "{}");
    expect(await call("read_file", { path: "~/.intentic/host/config.json" })).toMatchObject(refused("protected"));
    for (const path of ["~/.intentic/host/audit.jsonl", "~/.intentic/ic/bin/ic"])
      expect(await call("write_file", { path, content: "" })).toMatchObject(refused("protected"));
    expect(await call("read_file", { path: "/proc/self/environ" })).toMatchObject(refused("protected"));
  });

  test("a credential store, also where it is linked to, unless a root names it", async () => {
    const { call, grant, home } = realHost({ scopes: { write: "on", roots: "" } });
    put(join(home, "dotfiles", "ssh", "id"), "key");
    symlinkSync("dotfiles/ssh", join(home, ".ssh"));
    put(join(home, ".config", "google-chrome", "Cookies"), "");
    for (const path of [".ssh/id", "dotfiles/ssh/id", ".config/google-chrome/Cookies"])
      expect(await call("read_file", { path }), path).toMatchObject(refused("credentials"));
    for (const path of ["dotfiles", ".config"])
      expect(await call("trash_file", { path }), path).toMatchObject(refused("protected"));
    grant({ roots: "~\n~/.ssh" });
    expect((await call("read_file", { path: ".ssh/id" })).text).toBe("key");
  });

  test("files that would run code are writable only while commands are on", async () => {
    const { call, grant, home } = realHost({ scopes: { write: "on", roots: "" } });
    put(join(home, "dotfiles", "zshrc"), "");
    symlinkSync("dotfiles/zshrc", join(home, ".zshrc"));
    mkdirSync(join(home, "work", ".git", "hooks"), { recursive: true });
    const paths = [
      ".bashrc",
      "dotfiles/zshrc",
      ".config/autostart/a.desktop",
      ".local/bin/ic",
      "work/.git/hooks/pre-commit",
      "work/.git/config",
      "work/.git/modules/a/hooks/x",
    ];
    for (const path of paths)
      expect(await call("write_file", { path, content: "x" }), path).toMatchObject(refused('run code.*"Run commands"'));
    expect((await call("read_file", { path: ".zshrc" })).isError).toBeUndefined();
    grant({ write: "on", shell: "on" });
    for (const path of paths) expect((await call("write_file", { path, content: "x" })).isError, path).toBeUndefined();
    grant({ write: "on" });
    expect((await call("trash_file", { path: "work" })).isError).toBeUndefined();
  });
});

test("the browser that the owner has chosen is a file that runs code", async () => {
  const { call } = realHost({ scopes: { write: "on" }, env: { INTENTIC_HOST_BROWSER: '"~/work/browser"' } });
  expect(await call("write_file", { path: "browser", content: "" })).toMatchObject(refused("protected"));
});

test("an allowed folder on a dead mount does not block calls elsewhere", async () => {
  const paths = {
    realPath: (path) => (path.startsWith("/mnt/dead") ? new Promise(() => undefined) : Promise.resolve(path)),
  };
  const { call, clock } = createHarness({ scopes: { write: "on", roots: "~\n/mnt/dead" }, ports: { paths } });
  await call("list_jobs");
  const first = call("write_file", { path: "a", content: "a" });
  await clock.advance(3000);
  expect((await first).isError).toBeUndefined();
  expect((await call("write_file", { path: "b", content: "b" })).isError).toBeUndefined();
});

test("what links inside a protected folder lead to is protected too", async () => {
  const { call, home, folder } = realHost({ scopes: { write: "on" } });
  const link = (name, from) => {
    mkdirSync(join(from, ".."), { recursive: true });
    symlinkSync(put(join(folder, name), "s3cret"), from);
  };
  link("dot/id", join(home, ".ssh", "id"));
  link("dot/extra.fish", join(home, ".config", "fish", "conf.d", "extra.fish"));
  link("dot/limits.json", join(home, ".intentic", "host", "limits.json"));
  link("dot/ic", join(home, ".intentic", "ic", "bin", "ic"));
  link("repo/scripts/pre-commit", join(folder, "repo", ".git", "hooks", "pre-commit"));
  expect(await call("read_file", { path: "dot/id" })).toMatchObject(refused("credentials"));
  for (const path of ["dot/extra.fish", "dot/limits.json", "dot/ic", "repo/scripts/pre-commit"])
    expect(await call("write_file", { path, content: "" }), path).toMatchObject(refused("protected"));
  expect(await call("trash_file", { path: "dot/limits.json" })).toMatchObject(refused("protected"));
  for (const path of ["dot/notes.txt", "repo/scripts/build"])
    expect((await call("write_file", { path, content: "" })).isError, path).toBeUndefined();
});

test("a tool's path may start as a typed folder does, and the record says where it led", async () => {
  const { call, audit } = createHarness({ scopes: { write: "on" } });
  for (const path of ["$HOME/a b", "file:///home/owner/a%20b", "token=1/../a b"]) {
    await call("write_file", { path, content: "" });
    expect(audit.at(-1), path).toMatchObject({ ok: true, paths: ["/home/owner/a b"] });
  }
});
