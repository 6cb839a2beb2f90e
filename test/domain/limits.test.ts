import { symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { createHarness } from "../../adapters/memory/harness.js";
import { readLimits } from "../../adapters/state/limits-file.js";
import { typedSwitches } from "../../cli/flags/values.js";
import { typedDuration, typedMoment } from "../../domain/common/typed-time.js";
import { Gate } from "../../domain/grant/gate.js";
import { parseGrant } from "../../domain/grant/grant.js";
import { PolicyResolver } from "../../domain/grant/policy-resolver.js";
import { SWITCHES } from "../../ports/switches.js";
import { put, scratch } from "../support/machine.js";
import { realHost } from "../support/real-host.js";

const HOME = "/home/owner";
const FOLDERS = ["/", HOME, `${HOME}/a`, `${HOME}/a/b`, `${HOME}/ab`, `${HOME}/.ssh`, "/srv"];
const limited = { isError: true, text: expect.stringContaining("intentic-host limit") };

async function admitted(scopes, all, needs) {
  const { ports } = createHarness({
    ports: {
      limits: {
        read: (
          (limits) => () =>
            limits
        )({ all, links: {} }),
      },
    },
  });
  const gate = new Gate("link", ports, new PolicyResolver(ports), "card");
  gate.setGrant(parseGrant(scopes, ports.machine));
  const verdict = await gate.admit(gate.begin(), needs);
  return verdict.kind === "allow" ? verdict : undefined;
}

test("no pushed grant widens a limit, and no limit widens a grant", async () => {
  const scopes = fc.record({
    ...Object.fromEntries(SWITCHES.map((name) => [name, fc.constantFrom("on", "on", "on", "off")])),
    roots: fc.subarray([...FOLDERS, "~", "~/a/..", "junk"]).map((lines) => lines.join("\n")),
  });
  const limits = fc.record({
    deny: fc.subarray([...SWITCHES], { maxLength: 2 }),
    folders: fc.subarray(FOLDERS, { maxLength: 2 }),
    hide: fc.subarray([".env"]),
    confine: fc.boolean(),
  });
  const path = fc
    .tuple(fc.constantFrom(...FOLDERS.slice(1)), fc.constantFrom("f", "f", ".env", ".env/f", ".bashrc"))
    .map((parts) => parts.join("/"));
  const access = fc.constantFrom("read", "write", "remove", "place", "run");
  let allowed = 0;
  await fc.assert(
    fc.asyncProperty(
      scopes,
      limits,
      path,
      access,
      fc.subarray([...SWITCHES], { maxLength: 1 }),
      async (pushed, limit, target, how, switches) => {
        const needs = { switches, paths: { file: { path: target, access: how } } };
        const permits = await admitted(pushed, limit, needs);
        if (!permits) return;
        allowed++;
        const used = [...switches, ...({ read: [], run: ["shell"] }[how] ?? ["write"])];
        const around = limit.folders.filter((folder) => target.startsWith(folder === "/" ? folder : `${folder}/`));
        expect(used.filter((name) => limit.deny.includes(name))).toEqual([]);
        if (limit.folders.length > 0) expect(around).not.toEqual([]);
        if (limit.folders.length > 0 && target.includes(".ssh")) expect(around).toContain(`${HOME}/.ssh`);
        if (limit.hide.length > 0) expect(target).not.toContain(".env");
        if (limit.confine && how === "run") expect(permits.paths.file.confinement).toBeDefined();
        if (limit.confine && used.includes("write") && how !== "run" && how !== "read")
          expect(target).not.toBe(`${HOME}/.bashrc`);
        expect(await admitted(pushed, {}, needs)).toBeDefined();
      },
    ),
    { numRuns: 1000 },
  );
  expect(allowed).toBeGreaterThan(100);
});

test("a timed pause ends by itself, and lets only describe through", async () => {
  const { call, setLimits, clock } = createHarness({ scopes: { write: "on" } });
  await setLimits({ all: { pause: { until: new Date(clock.now() + 60_000).toISOString() } } });
  expect((await call("write_file", { path: "a", content: "" })).text).toContain("intentic-host resume");
  expect(await call("describe")).toEqual(expect.not.objectContaining({ isError: true }));
  await clock.advance(60_000);
  expect((await call("write_file", { path: "a", content: "" })).isError).toBeUndefined();
});

test("hidden files can't be read, listed, searched, moved or written, by any spelling", async () => {
  const { call, setLimits, folder } = realHost({ scopes: { write: "on" } });
  const hidden = ["app/.env.local", "notes/private/deep/a.txt", "app/keys/a.PEM", "line\nbreak/.env"];
  for (const name of [...hidden, "app/main.js", "notes/public.txt"]) put(join(folder, name), `needle in ${name}`);
  symlinkSync("app/.env.local", join(folder, "alias"));
  await setLimits({ all: { hide: [".env*", "~/work/notes/private/", "keys/*.pem"] } });

  for (const path of [...hidden, "alias"]) {
    expect(await call("read_file", { path }), path).toMatchObject(limited);
    expect(await call("write_file", { path, content: "" }), path).toMatchObject(limited);
  }
  for (const from of ["app/keys", "notes", "app/.env.local"])
    expect(await call("move_file", { from, to: "elsewhere" }), from).toMatchObject(limited);
  expect(await call("move_file", { from: "app/main.js", to: ".env" })).toMatchObject(limited);
  const seen = [
    await call("list_dir", { path: ".", depth: 5 }),
    await call("search_files", { path: ".", pattern: "needle" }),
    await call("search_files", { path: "." }),
  ];
  for (const { text } of seen) {
    expect(text).toContain("main.js");
    expect(text).not.toMatch(/\.env|private|PEM/);
  }
});

test("a limits file is either understood whole or denies everything", () => {
  const state = scratch();
  const all = {
    deny: ["shell"],
    folders: ["/srv"],
    hide: [".env"],
    confine: true,
    pause: { until: "2030-01-01T00:00:00Z" },
  };
  const good = JSON.stringify({ version: 1, all, links: {} });
  fc.assert(
    fc.property(fc.nat(good.length), fc.nat(4), fc.string({ maxLength: 2 }), (at, cut, inserted) => {
      put(join(state, "limits.json"), good.slice(0, at) + inserted + good.slice(at + cut));
      const limits = readLimits(state);
      if (limits.damaged === undefined) expect(Object.keys(limits.all).sort()).toEqual(Object.keys(all).sort());
      else expect(limits.damaged).toContain("limits.json");
    }),
    { numRuns: 1000 },
  );
});

test("flags as people type them", () => {
  expect(["30m", " 1.5 Hours", "1h30m", "1,5h", "2 days"].map(typedDuration)).toEqual([
    1_800_000, 5_400_000, 5_400_000, 5_400_000, 172_800_000,
  ]);
  expect(["30", "0m", "-1h", "1 month", "1,000s", ""].map(typedDuration)).toEqual(Array.from({ length: 6 }));
  expect(typedMoment("1h ago", 3_600_000)).toBe(0);
  expect(typedMoment("2026-01-31", 0)).toBe(new Date(2026, 0, 31).getTime());
  expect(typedMoment("01/02/2026", 0)).toBeUndefined();
  expect(typedSwitches([" Shell, sandbox-remove", "see the screen"])).toEqual(["shell", "sandboxRemove", "screen"]);
  expect(() => typedSwitches(["shel"])).toThrow("The switches are");
});

test.each([
  ["Tax (2024)", "Tax (2024)/a.pdf"],
  ["~/*/Tax (old)", "docs/Tax (old)/a.pdf"],
  ["[draft] *.txt", "[draft] plan.txt"],
  ["*.{pem,key}", "a.key"],
  ["c++|$HOME", "c++|$HOME"],
])("--hide %s hides %s", async (glob, path) => {
  const { call, setLimits } = createHarness({ scopes: { write: "on" } });
  await setLimits({ all: { hide: [glob] } });
  expect(await call("write_file", { path, content: "" })).toMatchObject(limited);
  expect((await call("write_file", { path: "other.txt", content: "" })).isError).toBeUndefined();
});

test("a link's limits hold however its URL was typed into the file", async () => {
  const { call, setLimits } = createHarness({ scopes: { write: "on" } });
  await setLimits({ links: { "HTTPS://Sandbox.test/": { deny: ["write"] } } });
  expect(await call("write_file", { path: "a", content: "" })).toMatchObject(limited);
});

test("a limits file that is a dangling link is damaged, not absent", () => {
  const state = scratch();
  symlinkSync("gone", join(state, "limits.json"));
  expect(readLimits(state).damaged).toContain("limits.json");
});
