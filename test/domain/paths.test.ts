import { posix, win32 } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { contains, pathRules } from "../../domain/paths/path-rules.js";
import { parseFolder, parseRoots } from "../../domain/paths/roots.js";

const linux = { platform: "linux", home: "/home/ann", env: {} };
const windows = { platform: "win32", home: "C:\\Users\\ann", env: { OneDrive: "D:\\Cloud" } };
const names = fc.array(fc.constantFrom("a", "ab", "a b", "A", "é", "..a", "work", "work2"), { maxLength: 4 });

describe("containment", () => {
  test("agrees with node:path on POSIX spellings", () => {
    const rules = pathRules("linux");
    fc.assert(
      fc.property(names, names, fc.constantFrom("/", "//", "/./"), (folder, path, glue) => {
        const [outer, inner] = [folder, path].map((parts) => rules.absolute(`/${parts.join(glue)}${glue}`, "/"));
        expect(contains(rules, outer, inner)).toBe(posix.relative(outer, inner).split("/")[0] !== "..");
      }),
      { numRuns: 2000 },
    );
  });

  test("agrees with node:path on Windows spellings", () => {
    const rules = pathRules("win32");
    const parts = fc.array(fc.constantFrom("a", "A", "ab", "É", "é", "..", ".", "work"), { maxLength: 4 });
    const spelling = fc
      .tuple(
        fc.constantFrom("C:\\", "c:/", "D:\\", "\\\\nas\\share\\", "//NAS/share/"),
        parts,
        fc.constantFrom("\\", "/", "\\\\"),
      )
      .map(([root, list, glue]) => root + list.join(glue));
    fc.assert(
      fc.property(spelling, spelling, (folder, path) => {
        const relative = win32.relative(folder, path);
        const inside = relative.split("\\")[0] !== ".." && !win32.isAbsolute(relative);
        expect(contains(rules, rules.absolute(folder, ""), rules.absolute(path, ""))).toBe(inside);
      }),
      { numRuns: 2000 },
    );
  });

  test("follows each platform's rule on case", () => {
    expect(contains(pathRules("linux"), "/work", "/WORK/a")).toBe(false);
    expect(contains(pathRules("darwin"), "/caf\u00e9", "/CAFE\u0301/a")).toBe(true);
    expect(contains(pathRules("win32"), "C:\\work", "c:\\WORK\\a")).toBe(true);
    expect(contains(pathRules("win32"), "C:\\work", "C:\\wor\u212a\\a")).toBe(false);
    expect(contains(pathRules("win32"), "C:\\mine", "C:\\m\u0131ne\\a")).toBe(false);
  });
});

test.each([
  ["C:\\work\\a.txt:secret", /stream/],
  ["C:\\work\\a.txt::$DATA", /stream/],
  ["C:\\work\\NUL", /reserves/],
  ["work\\com1.txt", /reserves/],
  ["C:\\work\\.ssh.\\key", /dot or a space/],
  ["C:\\work\\a ", /dot or a space/],
  ["C:work", /drive letter/],
  ["\\\\.\\PhysicalDrive0", /device/],
  ["\\\\?\\GLOBALROOT\\Device\\x", /device/],
  ["\\\\nas", /share/],
])("the Windows path %s is unusable", (path, why) => {
  expect(pathRules("win32").fault(path)).toMatch(why);
});

describe("folders as people type them", () => {
  test.each([
    ["\ufeff/srv/app/  ", "/srv/app"],
    ['"/srv/my app"', "/srv/my app"],
    ["“/srv/app”", "/srv/app"],
    ["~", "/home/ann"],
    ["'~/code//'", "/home/ann/code"],
    ["$HOME/code", "/home/ann/code"],
    ["${HOME}", "/home/ann"],
    ["%USERPROFILE%\\code\\app", "/home/ann/code/app"],
    ["file:///srv/my%20app/", "/srv/my app"],
    ["FILE://localhost/srv", "/srv"],
    ["/", "/"],
  ])("%j on Linux", (line, folder) => expect(parseFolder(line, linux)).toBe(folder));

  test.each([
    ["C:/Users/ann/code/", "C:\\Users\\ann\\code"],
    ['\u202a"D:\\My Files\\"', "D:\\My Files"],
    ["%userprofile%\\code", "C:\\Users\\ann\\code"],
    ["%ONEDRIVE%/docs", "D:\\Cloud\\docs"],
    ["~\\code", "C:\\Users\\ann\\code"],
    ["D:", "D:\\"],
    ["file:///C:/My%20Files", "C:\\My Files"],
    ["file://nas/share/x", "\\\\nas\\share\\x"],
    ["\\\\?\\C:\\long", "C:\\long"],
  ])("%j on Windows", (line, folder) => expect(parseFolder(line, windows)).toBe(folder));

  test.each([
    "Documents",
    "./code",
    "~bob/code",
    "$HOMEWORK",
    '""',
    "C:\\code",
    "file://",
    "file://nas/x",
    "file:///%zz",
  ])("%j grants nothing on Linux, and is named", (line) => {
    expect(parseRoots(`/srv\r\n${line}\r\n\r\n`, linux)).toEqual({ folders: ["/srv"], unclear: [line] });
  });

  test("any text gives only absolute folders, and loses no line", () => {
    const piece = fc.oneof(
      fc.string({ unit: "binary", maxLength: 4 }),
      fc.constantFrom("/", "\\", "~", "\n", '"', "file://", "C:", "%", "$HOME", "..", " "),
    );
    fc.assert(
      fc.property(
        fc.array(piece).map((pieces) => pieces.join("")),
        fc.constantFrom(linux, windows),
        (text, where) => {
          const { folders, unclear } = parseRoots(text, where);
          expect(folders.every((folder) => (where === linux ? posix : win32).isAbsolute(folder))).toBe(true);
          expect(folders.length + unclear.length > 0).toBe(text.trim() !== "");
        },
      ),
      { numRuns: 3000 },
    );
  });
});
