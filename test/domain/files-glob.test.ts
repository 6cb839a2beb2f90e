import fc from "fast-check";
import picomatch from "picomatch";
import { expect, it } from "vitest";
import { compileGlob } from "../../domain/files/glob.js";

it.each([
  ["*.ts", "a/b/.c.ts", true],
  ["src/*.ts", "src/a/b.ts", false],
  ["./src/**/*.ts", "src/b.ts", true],
  ["src\\**", "src/a/b", true],
  ["test/", "a/test/b", true],
  ["test/", "a/test", false],
  ["Doe, J*", "Doe, Jane.pdf", true],
  ["*a*,*b*", "b", true],
  ["*.{js, {m,c}ts}", "a.cts", true],
  ["app/(shop)/[id]/*", "app/(shop)/[id]/page.tsx", true],
  ["[!a-c]?.md", "d😀.md", true],
  ["café*", "cafe\u0301.txt", true],
  [`${"*a".repeat(40)}*b`, "a".repeat(255), false],
])("%s on %s is %s", (glob, name, matches) => expect(compileGlob(glob, false).matches(name)).toBe(matches));

it("agrees with picomatch, and its endings exclude no match", () => {
  const part = fc.oneof(
    fc.constant("**"),
    fc.constantFrom("a", "*", "a*", "*b", "?", "[ab]b", "{a,b}", "*.{a,b}", "a*b*"),
  );
  const name = fc.array(fc.constantFrom("a", "b", "ab", "bb", "a.b", "abab"), { minLength: 1, maxLength: 4 });
  fc.assert(
    fc.property(
      fc.array(part, { minLength: 1, maxLength: 2 }),
      part.filter((last) => last !== "**"),
      name,
      (folders, last, names) => {
        const [typed, path] = [[...folders, last].join("/"), names.join("/")];
        const glob = compileGlob(typed, false);
        expect(glob.matches(path)).toBe(picomatch(typed)(path));
        if (glob.matches(path) && glob.endings) expect(glob.endings.some((ending) => path.endsWith(ending))).toBe(true);
      },
    ),
    { numRuns: 2000 },
  );
});

it("refuses a glob that would expand without bound", () =>
  expect(() => compileGlob("{a,b}".repeat(30), false)).toThrow("alternatives"));
