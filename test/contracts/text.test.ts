import iconv from "iconv-lite";
import { describe, expect, it } from "vitest";
import { FILE_HOSTS } from "../support/files.js";

const edit = (oldText, newText, more) => ({ path: "a", edits: [{ oldText, newText }], ...more });

describe.each(FILE_HOSTS.slice(0, 2))("text as people save it: %s", (_name, start) => {
  it.each([
    ["Shift-JIS", "表示価格", "×"],
    ["cp1251", "Привет", "№"],
    ["GBK", "价格表", "×"],
    ["big5", "功能表", "×"],
    ["euc-kr", "가격표", "×"],
    ["cp850", "Größe", "×"],
    ["utf-16be", "価格表示価格表示", "😀"],
  ])("reads, searches, edits and writes %s by name", async (encoding, word, sign) => {
    const host = start();
    const saved = (text) => iconv.encode(text, encoding);
    await host.ok("write_file", { path: "a", content: `1\r\n${word} 2\r\n`, encoding });
    expect(host.bytes("a")).toEqual(saved(`1\r\n${word} 2\r\n`));
    expect(await host.ok("read_file", { path: "a", tail: 1, encoding })).toBe(`${word} 2\r\n`);
    for (const path of [".", "a"])
      expect(await host.ok("search_files", { path, pattern: word, encoding })).toBe(`a:2:${word} 2`);
    await host.ok("edit_file", edit(`${word} 2`, `${word} ${sign}2`, { encoding }));
    await host.ok("write_file", { path: "a", content: `${sign}\n`, append: true, encoding });
    expect(host.bytes("a")).toEqual(saved(`1\r\n${word} ${sign}2\r\n${sign}\r\n`));
  });

  it("says when a charset is not certain, and refuses what might be the wrong bytes", async () => {
    const host = start();
    const saved = (text) => iconv.encode(text, "shift_jis");
    host.put("a", saved("表示 = 1\n"));
    for (const said of [
      await host.ok("read_file", { path: "a" }),
      await host.ok("search_files", { path: ".", pattern: "表示" }),
      await host.error("edit_file", edit("1", "×")),
      // The second byte of 表 is that of a backslash.
      await host.error("edit_file", edit("\\", "/")),
      await host.error("write_file", { path: "a", content: "×", append: true }),
      await host.error("write_file", { path: "a", content: "×" }),
    ])
      expect(said).toMatch(/not certain.* as encoding/s);
    expect(await host.error("edit_file", edit("1", "😀", { encoding: "sjis" }))).toContain("U+1F600");
    expect(await host.error("read_file", { path: "a", encoding: "klingon" })).toContain("not a known charset");
    await host.ok("edit_file", edit("= 1", "= 2"));
    expect(host.bytes("a")).toEqual(saved("表示 = 2\n"));
  });

  it("keeps the bytes of a character that a charset spells in two ways", async () => {
    const host = start();
    host.put("a", Buffer.of(0x87, 0x90, 0x20, 0x31));
    await host.ok("edit_file", edit("≒ 1", "≒ 2", { encoding: "cp932" }));
    expect(host.bytes("a")).toEqual(Buffer.of(0x87, 0x90, 0x20, 0x32));
  });

  it.each([
    ["10\u00a0kg", "10 kg", "U+00A0"],
    ["10 kg", "10\u202fkg", "U+202F"],
    ["it’s", "it's", "U+2019"],
    ["say “hi”", 'say "hi"', "U+201C"],
    ["1–2 a", "1-2 a", "U+2013"],
    ["cafe\u0301", "caf\u00e9", "U+0301"],
    ["caf\u00e9", "cafe\u0301", "U+0301"],
    ["to\u200btal", "total", "U+200B"],
  ])("finds %j as %j, and names %s", async (saved, typed, point) => {
    const host = start();
    host.put("a", `${saved} old\n`);
    const found = await host.ok("search_files", { path: ".", pattern: typed });
    expect(found).toContain(`a:1:${saved} old`);
    expect(found).toContain(point);
    expect(await host.ok("edit_file", edit(`${typed} old`, `${typed} new`))).toContain(point);
    expect(host.text("a")).toBe(`${saved} new\n`);
  });

  it("searches what read_file reads, with context from the same file only", async () => {
    const host = start();
    host.put("16", Buffer.from("one\r\nneedle", "utf16le"));
    host.put("32", iconv.encode("two\nthree\nfour\nneedle\n", "utf-32"));
    host.put("cr", "needle\rfive\r");
    expect(await host.ok("search_files", { path: ".", pattern: "^needle$", context: 1 })).toBe(
      "16-1-one\n16:2:needle\n32-3-four\n32:4:needle\ncr:1:needle\ncr-2-five",
    );
  });

  it("says what kinds of file a search skipped, but counts no hidden one", async () => {
    const host = start();
    for (const name of ["a.ai", "b.AI"]) host.put(name, Buffer.alloc(9));
    for (const name of ["c.zip", "d.key"]) host.put(name, "PK\x03\x04\0\0");
    host.put("e.ai", Buffer.alloc(9));
    host.put("empty", "");
    await host.setLimits({ all: { hide: ["*.key"] } });
    expect(await host.ok("search_files", { path: ".", pattern: "x" })).toContain("4 binary files: 3 .ai, 1 .zip.");
    expect(await host.ok("search_files", { path: "a.ai", pattern: "x" })).toContain("1 binary file: 1 .ai.");
  });
});
