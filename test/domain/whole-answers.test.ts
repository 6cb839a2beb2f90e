import { describe, expect, it } from "vitest";
import { memoryFiles } from "../support/files.js";

const LONG = "a line\n".repeat(20_000);

describe.each(["linux", "darwin", "win32"])("on %s", (platform) => {
  function setUp() {
    const host = memoryFiles(platform);
    host.grant({ roots: "~" });
    for (const name of [".hermes/a", ".openclaw/deep/a", ".hermes2/a", "work/.hermes/a", "a"])
      host.put(`../${name}`, LONG);
    return host;
  }

  it("only the importer's calls are whole", async () => {
    const { ok, at, session } = setUp();
    for (const path of ["~/.hermes/a", ".hermes/a", at("../.openclaw/deep/a"), "$HOME/.hermes/./a"])
      expect((await ok("read_file", { path })) === LONG, path).toBe(true);
    for (const path of ["~/.hermes2/a", "~/work/.hermes/a", "~/.hermes/../a"])
      expect(await ok("read_file", { path }), path).toContain("Continue with offset");
    expect(await ok("read_file", { path: "~/.hermes/a", offset: 1 })).toContain("Continue with offset");
    const { content } = await session.callTool("read_file", { path: "~/.hermes/a" }, { door: "stdio" });
    expect(content[1].text).toContain("Continue with offset");
  });

  it("the gate decides them, also through a link", async () => {
    const { ok, error, grant, link, remove, makeFolder, put } = setUp();
    grant({ roots: "~/work" });
    expect(await error("read_file", { path: "~/.hermes/a" })).toContain("Refused");
    expect(await error("list_dir", { path: "~/.hermes" })).toContain("Refused");
    remove("../.hermes");
    makeFolder("moved");
    put("moved/a", LONG);
    link("../.hermes", "moved");
    expect((await ok("read_file", { path: "~/.hermes/a" })) === LONG).toBe(true);
  });
});

it("a charset that a BOM names is converted, and one that must be guessed is an error with a way on", async () => {
  const { ok, error, grant, put } = memoryFiles();
  grant({ roots: "~" });
  const path = "~/.hermes/a";
  put("../.hermes/a", Buffer.from("\ufeffcafé\r\n", "utf16le"));
  expect(await ok("read_file", { path })).toBe("café\r\n");
  for (const bytes of [Buffer.from("some text", "utf16le"), Buffer.from("some text é", "latin1")]) {
    put("../.hermes/a", bytes);
    expect(await error("read_file", { path })).toContain("Add offset 1");
    expect(await ok("read_file", { path, offset: 1 })).toContain("some text");
  }
});
