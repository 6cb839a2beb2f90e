import { describe, expect, it } from "vitest";
import { FILE_HOSTS } from "../support/files.js";

describe.each(FILE_HOSTS)("changing: %s", (_name, start) => {
  it("creates with parents, overwrites and appends, and audits no content", async () => {
    const host = start();
    expect(await host.ok("write_file", { path: "d/a.txt", content: "private\r\n" })).toMatch(/^Created .*9 bytes/);
    expect(await host.ok("write_file", { path: "d/a.txt", content: "private 2\r\n" })).toMatch(/^Overwrote /);
    expect(await host.ok("write_file", { path: "d/a.txt", content: "more\n", append: true })).toMatch(/^Appended /);
    expect(host.tree()).toEqual({ d: "(folder)", "d/a.txt": "private 2\r\nmore\r\n" });
    expect(JSON.stringify(host.audit)).not.toContain("private");
  });

  it("keeps the encoding of a file that it overwrites, and asks where that is not certain", async () => {
    const host = start();
    const overwrite = async (old, content, append, encoding) => {
      host.put("a", old);
      return [await host.ok("write_file", { path: "a", content, append, encoding }), host.bytes("a")];
    };
    const [wide, legacy] = [Buffer.from("\ufeffold", "utf16le"), Buffer.from("caf\xe9", "latin1")];
    expect((await overwrite(wide, "né"))[1]).toEqual(Buffer.from("\ufeffné", "utf16le"));
    expect((await overwrite(wide, "é", true))[1]).toEqual(Buffer.from("\ufeffoldé", "utf16le"));
    expect((await overwrite("\ufeffold", "\ufeffnew"))[1]).toEqual(Buffer.from("\ufeffnew"));
    host.put("a", legacy);
    expect(await host.error("write_file", { path: "a", content: "€é" })).toContain("Give its charset as encoding");
    expect((await overwrite(legacy, "€é", false, "cp1252"))[1]).toEqual(Buffer.of(0x80, 0xe9));
    expect(await host.error("write_file", { path: "a", content: "→", append: true })).toContain("Nothing was appended");
    expect(await overwrite(legacy, "→", false, "utf-8")).toEqual([
      expect.stringContaining("now UTF-8"),
      Buffer.from("→"),
    ]);
    expect((await overwrite("a\r\n", "b\n"))[0]).toContain("were CRLF and are now LF");
  });

  it("changes nothing for bad input", async () => {
    const host = start();
    host.put("locked", "x", { readOnly: true });
    host.put("d/a", "x");
    const before = host.tree();
    for (const [tool, args, cause] of [
      ["write_file", { path: "locked", content: "y" }, "read-only"],
      ["write_file", { path: "d", content: "y" }, "is a folder"],
      ["write_file", { path: "new/", content: "y" }, "names a folder"],
      ["write_file", { path: "new/.", content: "y" }, "names a folder"],
      ["write_file", { path: "new", content: "y", encoding: "klingon" }, "klingon"],
      ["move_file", { from: "d/a", to: "new/" }, `whole new path: "${host.at("new/a")}"`],
      ["write_file", { path: "d/a/b", content: "y" }, "is a file, not a folder"],
      ["write_file", { path: "new/b", content: "not base64!", encoding: "base64" }, "not valid base64"],
      ["move_file", { from: "d/a", to: "locked" }, "never overwritten"],
      ["move_file", { from: "locked", to: "d" }, "whole new path"],
      ["move_file", { from: "d", to: "d/e/f" }, "into itself"],
      ["move_file", { from: "d", to: "d" }, "nothing to move"],
      ["move_file", { from: "nothing", to: "new/b" }, "does not exist"],
      ["move_file", { from: "d/a", to: "../b" }, "outside the allowed folders"],
      ["trash_file", { path: "." }, "is an allowed folder"],
    ]) {
      expect(await host.error(tool, args)).toContain(cause);
    }
    expect(host.tree()).toEqual(before);
    expect(await host.ports.history.newestFirst().next()).toMatchObject({ done: true });
  });

  it("writes through a link, but moves and trashes the link itself", async () => {
    const host = start();
    host.put("a", "old");
    host.link("l", "a");
    await host.ok("write_file", { path: "l", content: "new" });
    await host.ok("move_file", { from: "l", to: "m" });
    expect(host.tree()).toEqual({ a: "new", m: host.at("a") });
    await host.ok("trash_file", { path: "m" });
    expect(host.tree()).toEqual({ a: "new" });
  });

  it("lands every one of many appends at once, from two links", async () => {
    const host = start();
    const other = host.connect("https://other.test", { write: "on", roots: host.folder });
    await Promise.all(
      Array.from({ length: 12 }, (_none, index) =>
        (index % 2 ? host : other).call("write_file", { path: "log", content: `${index}\n`, append: true }),
      ),
    );
    expect(new Set(host.text("log").trim().split("\n")).size).toBe(12);
  });
});
