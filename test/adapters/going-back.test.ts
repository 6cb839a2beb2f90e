import { readdirSync, readFileSync, renameSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { ConfigFile } from "../../adapters/state/config-file.js";
import { put, scratch } from "../support/machine.js";

const linkTo = (name, more = {}) => ({
  sandboxUrl: `https://${name}.test`,
  id: "laptop",
  token: `token-${name}`,
  scopes: { write: "on" },
  ...more,
});
const [a, b, c] = ["a", "b", "c"].map((name) => linkTo(name));
const held = linkTo("a", { scopes: { shell: "on" }, heldGrant: { on: ["write"], folders: ["/srv"] } });

async function saved(...links) {
  const state = scratch();
  const config = new ConfigFile(state, () => undefined);
  await config.update(() => links);
  const stored = () => JSON.parse(readFileSync(config.path, "utf8"));
  return { state, config, stored, rewrite: (change) => put(config.path, JSON.stringify(change(stored()))) };
}

test("only a single link is at the top level, and never with a grant that awaits the owner", async () => {
  const { config, stored, state } = await saved(a);
  expect(stored()).toMatchObject({ ...a, links: [a] });
  expect(statSync(join(state, "links.json")).mode & 0o777).toBe(0o600);
  await config.update(() => [held]);
  expect(stored().scopes).toEqual({});
  await config.update(() => [a, b]);
  expect(Object.keys(stored())).toEqual(["mirrored", "links"]);
});

test("a list from an earlier release gets its top level at the next push, even of the same grant", async () => {
  const { config, stored, rewrite } = await saved(a);
  rewrite(() => ({ links: [a] }));
  config.remember(a, { scopes: a.scopes });
  await config.flushed();
  expect(stored()).toMatchObject(a);
});

describe.each([
  ["only its own fields", (link) => () => link],
  ["its fields beside ours", (link) => (file) => ({ ...file, ...link })],
])("after the stock agent saved %s", (_how, stockSaves) => {
  const repaired = { ...a, sandboxUrl: "https://A.test/", token: "fresh" };
  const unapproved = (link) => ({ ...link, scopes: {} });
  test.each([
    ["a wider grant is not taken as approved", [a], { ...a, scopes: { shell: "on" } }, [a]],
    ["a held grant is still held", [held], linkTo("a", { scopes: { shell: "on" } }), [held]],
    ["a new token replaces the old", [{ ...held, revokedAt: "then" }], repaired, [unapproved(repaired)]],
    ["a new token leaves the other links", [a, b], repaired, [unapproved(repaired), b]],
    ["another sandbox joins one link", [a], c, [a, unapproved(c)]],
    ["another sandbox joins several", [a, b], c, [a, b, unapproved(c)]],
  ])("%s", async (_what, before, written, after) => {
    const { config, rewrite, stored } = await saved(...before);
    rewrite(stockSaves(written));
    expect(config.read()).toEqual(after);
    await config.update((links) => links);
    expect([stored().links, config.read(), config.restored()]).toEqual([after, after, []]);
  });

  test("every link is there at each moment of our next save", async () => {
    const { config, rewrite } = await saved(a, b);
    rewrite(stockSaves(c));
    const [seen, saving] = [new Set(), config.update((links) => links).then(() => true)];
    while (!(await Promise.race([saving, nextTurn(false)]))) seen.add(config.read().length);
    expect([...seen]).toEqual([3]);
  });

  test("a link that we removed stays removed, and its token is in no file", async () => {
    const { config, rewrite, state } = await saved(a);
    await config.update(() => [a, b]);
    await config.update(() => [b]);
    rewrite(stockSaves(b));
    expect(config.read()).toEqual([b]);
    expect(readdirSync(state).filter((name) => readFileSync(join(state, name), "utf8").includes(a.token))).toEqual([]);
    await config.remove();
    expect(readdirSync(state)).toEqual([]);
  });
});

test.each([
  ["removed", [b]],
  ["removed with all others", []],
  ["paired again", [{ ...a, token: "fresh" }]],
])("a link that an earlier release %s, leaving the top level as it was, does not come back", async (_what, links) => {
  const { config, rewrite } = await saved(a);
  rewrite((file) => ({ ...file, links }));
  expect(config.read()).toEqual(links);
});

test("deleting config.json removes the links for good, whatever the copy holds", async () => {
  const { config, rewrite } = await saved(a, b);
  rmSync(config.path);
  expect(config.read()).toEqual([]);
  await config.update((links) => [...links, c]);
  rewrite(() => c);
  expect(config.read()).toEqual([c]);
});

test.each([
  ["removed", (path) => rmSync(path)],
  ["replaced", (path) => renameSync(put(`${path}.tmp`, JSON.stringify({ links: [] })), path)],
])("once another program has %s config.json, a stock pairing revives no link, and loses none", async (_how, end) => {
  const { config, rewrite } = await saved(a, b);
  end(config.path);
  put(config.path, JSON.stringify(c));
  const paired = { ...c, scopes: {} };
  expect([config.read(), config.restored(), config.dropped()]).toEqual([[paired], [], [a, b]]);
  await config.update((links) => [...links, { ...a, token: "fresh" }]);
  await config.update(() => [paired]);
  rewrite(() => c);
  expect([config.read(), config.dropped()]).toEqual([[paired], [b]]);
});

test("removing a config that is already gone takes the tokens in the copy", async () => {
  const { config, state } = await saved(a);
  rmSync(config.path);
  await config.remove();
  expect(readdirSync(state)).toEqual([]);
});

test("a damaged copy is replaced, unless it is needed: then it is named", async () => {
  const { config, rewrite, state } = await saved(a, b);
  const copy = put(join(state, "links.json"), "{");
  await config.update((links) => links);
  rewrite(() => a);
  expect(config.restored()).toEqual([b]);
  put(copy, "{");
  expect(() => config.read()).toThrow(copy);
});
