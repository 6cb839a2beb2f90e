import { describe, expect, it, onTestFinished, vi } from "vitest";
import { listPage } from "../../domain/files/listing.js";
import { pathRules } from "../../domain/paths/path-rules.js";
import { PathPermit } from "../../ports/permit.js";
import { FILE_HOSTS, realFiles } from "../support/files.js";

const names = async (host, args) =>
  JSON.parse((await host.call("list_dir", { path: ".", ...args })).content[0].text).map(({ name }) => name);

describe.each(FILE_HOSTS)("paging on %s", (_name, makeHost) => {
  it.for([1, 2, 3, 5])("gives each entry of a tree once, in pages of %i", async (limit) => {
    const host = makeHost();
    for (const name of ["a/x/1", "a/x/2", "a/y", "B/z/3", "c", "d/4", "d/é", "e/5"]) host.put(name, "");
    const paged = [];
    for (let page; page?.length !== 0; paged.push(...page))
      page = await names(host, { depth: 3, limit, offset: paged.length });
    expect(paged).toHaveLength(14);
    expect(paged).toEqual(await names(host, { depth: 3 }));
  });

  it("misses nothing when entries of the page before are removed", async () => {
    const host = makeHost();
    for (const name of "abcd") host.put(name, "");
    expect(await names(host, { limit: 2 })).toEqual(["a", "b"]);
    host.remove("a");
    expect(await names(host, { offset: 2 })).toEqual(["c", "d"]);
    expect(await names(host, { offset: 2 })).toEqual(["d"]);
  });

  it("leaves out what was hidden between two pages", async () => {
    const host = makeHost();
    for (const name of ["a-secret/1", "b/2", "c-secret"]) host.put(name, "");
    await names(host, { depth: 2, limit: 2 });
    await host.setLimits({ all: { hide: ["*secret"] } });
    const answer = await host.ok("list_dir", { path: ".", depth: 2, offset: 2 });
    expect(answer).toContain("b/2");
    expect(answer).not.toContain("secret");
  });
});

it("pages through a disk that sorts names its own way", async () => {
  const all = ["a", "b", "C", "d", "E", "f"];
  const fs = {
    async *list() {
      for (const name of all) yield { name, kind: "file", details: async () => undefined };
    },
  };
  const paged = [];
  for (const offset of all.keys()) {
    const request = { depth: 1, offset, limit: 1, signal: new AbortController().signal };
    paged.push(JSON.parse((await listPage(fs, pathRules("linux"), { path: "/" }, request)).rows[0]).name);
  }
  expect(paged).toEqual(all);
});

it("asks the gate only about the next page of a large folder, and sees what was added to it", async () => {
  const host = realFiles();
  for (let index = 1000; index < 2200; index++) host.put(String(index), "");
  await names(host, { offset: 1180, limit: 10 });
  const reveals = vi.spyOn(PathPermit.prototype, "reveals");
  onTestFinished(() => reveals.mockRestore());
  expect(await names(host, { offset: 1190, limit: 8 })).toHaveLength(8);
  expect(reveals.mock.calls.length).toBeLessThan(20);
  host.put("3000", "");
  expect(await names(host, { offset: 1198 })).toEqual(["2198", "2199", "3000"]);
});
