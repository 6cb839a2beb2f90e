import { expect, test } from "vitest";
import { typedHosts, typedLift } from "../../cli/flags/limits.js";
import { withLimits } from "../../domain/limits/editing.js";
import { listAllows } from "../../domain/limits/hosts.js";
import { limitsFor } from "../../domain/limits/link-limits.js";

const machine = { platform: "linux", home: "/home/ann", env: {} };
const all = {
  deny: ["shell", "control"],
  folders: ["/home/ann/a", "/home/ann/b"],
  hide: [".env"],
  confine: true,
  network: ["example.com"],
  ask: ["grant"],
  allowCommands: ["git status"],
  checkpoints: false,
};

test.each([
  ["deny=Shell", { deny: ["control"] }],
  ["--deny", { deny: undefined }],
  ["folder ~/a", { folders: ["/home/ann/b"] }],
  ["hide=.env", { hide: undefined }],
  ["confine", { confine: undefined }],
  ["network=https://Example.com/", { network: [] }],
  ["network", { network: undefined }],
  ["ask=grant", { ask: undefined }],
  ["allow-command=git status", { allowCommands: undefined }],
  ["checkpoints", { checkpoints: undefined }],
])("--lift %s takes that away and nothing else", (typed, change) => {
  const edit = { clear: false, lift: [typedLift(typed, machine)], add: {} };
  expect(withLimits({ all, links: {} }, undefined, edit).all).toEqual({ ...all, ...change });
});

test("a network limit confines by itself", () => {
  expect(limitsFor({ all: { network: [] }, links: {} }, "stdio")).toMatchObject({ confine: true, networkLists: [[]] });
});

test("hosts are taken as people type them", () => {
  const typed = [
    " Example.COM. , .example.org",
    "https://user@bücher.example:8443/x",
    "http://127.0.0.1:4873/",
    "[::1]:5",
  ];
  expect(typedHosts(typed)).toEqual([
    "example.com",
    "*.example.org",
    "xn--bcher-kva.example:8443",
    "localhost:4873",
    "localhost:5",
  ]);
  for (const bad of ["*", "a b", "a.com:0", "a.com:70000", "localhost", "*.1.2.3.4", "none,a.com", ""])
    expect(() => typedHosts([bad]), bad).toThrow(/--network/);
});

test.each([
  ["a.example.com", 22, true],
  ["A.B.Example.com.", 443, true],
  ["example.com", 443, false],
  ["badexample.com", 443, false],
  ["127.0.0.1", 5432, true],
  ["localhost", 5433, false],
])("%s port %i is allowed: %s", (host, port, allowed) => {
  expect(listAllows(["*.example.com", "localhost:5432"], host, port)).toBe(allowed);
});
