import { expect, test } from "vitest";
import { memoryFleet } from "../support/fleet.js";

const UPDATE = { op: "update", slug: "web" };
const recorded = ({ audit }) => audit.filter(({ tool }) => tool === "reportFleet").map(({ outcome }) => outcome);

test("a report is decided as a listing is, and is on record when its outcome changes or an hour has passed", async () => {
  const host = memoryFleet();
  for (let count = 0; count < 3; count++) expect((await host.session.reportFleet({})).sandboxes).toHaveLength(2);
  expect(recorded(host)).toEqual(["ok"]);
  await host.ports.clock.advance(60 * 60_000);
  await host.session.reportFleet({});
  host.session.setScopes({ sandboxRemove: "on" });
  for (let count = 0; count < 3; count++)
    expect(await host.session.reportFleet({})).toEqual({ problem: expect.stringContaining("Manage sandboxes") });
  expect(recorded(host)).toEqual(["ok", "ok", "refused"]);
});

test("a report sends only the lines that the asker lacks, and leaves out a flow that it has whole", async () => {
  const host = memoryFleet();
  const flowing = host.flow(UPDATE);
  const ic = await host.started();
  ic.print("one\ntwo\n");
  const report = (known = {}) => host.session.reportFleet(known);
  await expect.poll(report).toMatchObject({
    sandboxes: [{ busy: undefined }, { busy: "update" }],
    flows: [{ ...UPDATE, end: undefined, lines: ["one", "two"] }],
  });
  const [{ id }] = (await report()).flows;
  ic.exit(0);
  await flowing;
  expect((await report({ [id]: 1 })).flows).toMatchObject([{ count: 2, lines: ["two"], end: { state: "ok" } }]);
  expect((await report({ [id]: "all" })).flows).toEqual([]);
});

test("of another link's flow, a report tells only that the sandbox is busy", async () => {
  const host = memoryFleet();
  const caller = { tool: "swap_sandbox", sandbox: "another", door: "mcp", call: "x-1", args: {} };
  const { opened } = await (
    await host.ports.flowBook()
  ).open(undefined, { ...UPDATE, caller, startedAt: host.ports.clock.now() });
  opened.print("Not for this link");
  expect(await host.session.reportFleet({})).toMatchObject({ sandboxes: [{}, { busy: "update" }], flows: [] });
});
