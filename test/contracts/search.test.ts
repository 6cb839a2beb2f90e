import { describe, expect, it } from "vitest";
import { FILE_HOSTS } from "../support/files.js";

describe.each(FILE_HOSTS)("search_files: %s", (_name, start) => {
  function project() {
    const host = start();
    const files = {
      ".gitignore": "dist/\nskipped.ts\n",
      ".github/ci.yml": "needle",
      ".git/HEAD": "needle",
      "src/a.ts": "one\r\nconst Needle = 1\r\nthree\r\nneedle\r\n",
      "src/deep/b.JS": "--needle",
      "src/skipped.ts": "needle",
      "dist/out.ts": "needle",
      "blob.bin": "needle\0",
      "secret.env": "before\nneedle",
      "../outside/c.ts": "needle",
    };
    for (const [name, content] of Object.entries(files)) host.put(name, content);
    host.link("out", "../outside");
    host.link("c.ts", "../outside/c.ts");
    const search = async (args) => {
      await host.setLimits({ all: { hide: ["*.env"] } });
      return (await host.call("search_files", { path: ".", ...args })).content[0].text.split("\n");
    };
    return { host, search };
  }

  it("finds lines, leaving out what is ignored, binary, hidden or behind a link", async () => {
    const { search } = project();
    expect(await search({ pattern: "needle$" })).toEqual([
      ".github/ci.yml:1:needle",
      "src/a.ts:4:needle",
      "src/deep/b.JS:1:--needle",
    ]);
    expect(await search({ pattern: "before|const", context: 1 })).toEqual([
      "src/a.ts-1-one",
      "src/a.ts:2:const Needle = 1",
      "src/a.ts-3-three",
    ]);
    expect(await search({ path: "src/a.ts", pattern: "NEEDLE", ignoreCase: true })).toEqual([
      "src/a.ts:2:const Needle = 1",
      "src/a.ts:4:needle",
    ]);
    expect(await search({ path: "blob.bin", pattern: "needle" })).toEqual(["No matches."]);
  });

  it("finds names by glob, which overrides .gitignore only when asked", async () => {
    const { search } = project();
    expect(await search({})).toEqual([".github/ci.yml", ".gitignore", "blob.bin", "src/a.ts", "src/deep/b.JS"]);
    expect(await search({ glob: "*.ts" })).toEqual(["src/a.ts"]);
    expect(await search({ glob: "*.{ts,env}", includeIgnored: true })).toEqual([
      "dist/out.ts",
      "src/a.ts",
      "src/skipped.ts",
    ]);
    expect(await search({ path: "src/", glob: "deep/*.js", ignoreCase: true })).toEqual(["src/deep/b.JS"]);
    expect(await search({ path: "src", glob: "!*.JS" })).toEqual(["src/a.ts"]);
  });

  it("takes a glob that repeats the folder, and a list of globs", async () => {
    const { host, search } = project();
    expect(await search({ path: "src", glob: "src/**/*.ts" })).toEqual(["src/a.ts"]);
    expect(await search({ path: "src/", glob: "!./src/deep/**" })).toEqual(["src/a.ts"]);
    expect(await search({ path: "src", glob: "src/*.JS" })).toEqual(["No matches."]);
    expect(await search({ glob: host.at("src/*.ts") })).toEqual(["src/a.ts"]);
    expect(await search({ glob: "*.ts, *.yml" })).toEqual([".github/ci.yml", "src/a.ts"]);
  });

  it("takes no pattern, glob or path for a flag", async () => {
    const { host, search } = project();
    host.put("--files", "x");
    expect(await search({ pattern: "--needle" })).toEqual(["src/deep/b.JS:1:--needle"]);
    expect(await search({ pattern: "x", glob: "--files" })).toEqual(["--files:1:x"]);
    expect(await search({ pattern: "x", path: "--files" })).toEqual(["--files:1:x"]);
  });

  it("says when there is more, and counts no hidden match towards it", async () => {
    const { host, search } = project();
    host.put("many", "hit\n".repeat(500));
    const { content } = await host.call("search_files", { path: ".", pattern: "hit", limit: 2 });
    expect(content.map(({ text }) => text)).toEqual([
      "many:1:hit\nmany:2:hit",
      expect.stringContaining("2 matches shown, and there are more"),
    ]);
    await search({});
    expect(await host.ok("search_files", { path: ".", pattern: "before|three", limit: 1 })).toBe(
      "src/a.ts:3:three\nSkipped 1 binary file: 1 .bin.",
    );
  });

  it("explains a bad pattern and a missing path", async () => {
    const { host } = project();
    expect(await host.error("search_files", { path: ".", pattern: "total(" })).toContain(
      "not a usable regular expression",
    );
    expect(await host.error("search_files", { path: ".", pattern: "a\0" })).toContain("NUL");
    expect(await host.error("search_files", { path: "scr" })).toContain("Did you mean");
  });
});
