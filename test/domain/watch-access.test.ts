import { expect, test } from "vitest";
import { createHarness } from "../../adapters/memory/harness.js";

const watch = ({ session }) => session.watchAccess(new AbortController().signal);
const look = async (host) => (await watch(host).next()).value;

test("neither a watch nor describe tells a secret that the owner typed into a limit", async () => {
  const host = createHarness({ scopes: { shell: "on" } });
  await host.setLimits({ all: { ask: ["shell"], allowCommands: ["deploy --token hunter2hunter2"] } });
  for (const told of [await look(host), await host.call("describe")])
    expect(JSON.stringify(told)).toContain("deploy --token ***");
});

test("a connection has at most 32 watches, and one that ends makes room", async () => {
  const host = createHarness();
  const streams = Array.from({ length: 32 }, () => watch(host));
  await Promise.all(streams.map((stream) => stream.next()));
  await expect(look(host)).rejects.toThrow("32 watches are open");
  await streams[0].return();
  expect(await look(host)).toMatchObject({ paused: false });
});
