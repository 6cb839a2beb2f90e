import { expect, test } from "vitest";
import { NetworkGate } from "../../domain/grant/network.js";
import { limitsFor } from "../../domain/limits/link-limits.js";

const LINK = "https://box.test";

function gateUnder(owner) {
  const state = { now: 0, audit: [] };
  const set = (next) => Object.assign(state, { owner: next, policy: { limits: limitsFor(next, LINK) } });
  set(owner);
  const ports = {
    clock: { now: () => state.now },
    audit: { record: (entry) => state.audit.push(entry) },
    limits: { read: () => state.owner },
  };
  const gate = new NetworkGate(LINK, ports, () => state.policy);
  return { state, set, gate, admit: (host) => gate.admit({ host, port: 443 }, () => undefined) };
}

const ASKING = { all: { network: [], ask: ["shell"] }, links: {} };

test("the remedy names each list that lacks the host", async () => {
  const { admit } = gateUnder({ all: { network: ["a.test"] }, links: { [LINK]: { network: ["b.test"] } } });
  const commands = async (host) => (await admit(host)).match(/(?<=`intentic-host limit ).*?(?=`)/g);
  expect(await commands("a.test")).toEqual([`--sandbox ${LINK} --network a.test:443`]);
  expect(await commands("b.test")).toEqual(["--network b.test:443"]);
  expect(await commands("c.test")).toHaveLength(2);
});

test("made-up names can't fill the log, and it says that some are left out", async () => {
  const { admit, state } = gateUnder({ all: { network: [] }, links: {} });
  for (let index = 0; index < 500; index++) await admit(`h${index}.test`);
  expect(state.audit).toHaveLength(51);
  expect(state.audit.at(-1).detail).toContain("not recorded");
  state.now += 11 * 60_000;
  await admit("h499.test");
  expect(state.audit).toHaveLength(52);
});

test("a yes covers one host and port, for an hour or until the limits change", async () => {
  const { admit, gate, state, set } = gateUnder(ASKING);
  let asked = 0;
  gate.askWith(async () => (asked++, "yes"));
  const host = { host: "a.test", port: 443 };
  expect(await Promise.all([admit("a.test"), admit("a.test")])).toEqual([undefined, undefined]);
  expect(asked).toBe(1);
  const others = [{ port: 22 }, { localAddress: "10.0.0.1" }].map((other) => ({ ...host, ...other }));
  expect([host, ...others].map((one) => gate.allows(one))).toEqual([true, false, false]);
  state.now += 61 * 60_000;
  expect(gate.allows(host)).toBe(false);
  await admit("a.test");
  set({ ...ASKING });
  expect(gate.allows(host)).toBe(false);
});

test("silence is no yes, and only a few hosts wait at once", async () => {
  const { admit, gate } = gateUnder(ASKING);
  const asked = [];
  gate.askWith(async ({ host }) => (asked.push(host), "undecided"));
  for (const name of "abcde") expect(await admit(`${name}.test`)).toContain("blocked");
  expect(asked).toEqual(["a.test:443", "b.test:443", "c.test:443"]);
});
