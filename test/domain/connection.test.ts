import { expect, test } from "vitest";
import { ManualClock } from "../../adapters/memory/clock.js";
import { createHarness } from "../../adapters/memory/harness.js";
import { MemoryTransport } from "../../adapters/memory/transport.js";
import { Host } from "../../domain/host.js";
import { enrol } from "../../domain/link/enrolment.js";
import { LinkKeeper } from "../../domain/link/link-keeper.js";
import { acceptSandboxUrl } from "../../domain/common/sandbox-url.js";
import { Failure } from "../../ports/failure.js";

const accept = (dial) => (dial.open(), dial.call(() => undefined));

/** A keeper with one link, whose peer does `behave` with each dial. */
async function linked(behave) {
  const { ports, clock, audit, log } = createHarness();
  const onDial = (dial) => {
    dial.at = clock.elapsed();
    clock.after(0, () => behave(dial));
  };
  const transport = new MemoryTransport({ onDial });
  const dials = transport.sockets;
  const links = [{ sandboxUrl: "https://a.test", id: "laptop", token: "t" }];
  const keeper = new LinkKeeper(new Host(ports), ports, transport, { read: () => links, remember: () => undefined });
  await keeper.reload();
  await clock.advance(0);
  return { clock, dials, keeper, links, audit, log, link: async () => (await keeper.status())[0] };
}

test("backoff grows to 30 s when the peer accepts and closes, over and over", async () => {
  const { clock, dials } = await linked((dial) => (accept(dial), dial.hangUp(1001, "")));
  await clock.advance((8 * 3600_000) / 60);
  const gaps = dials.slice(1).map(({ at }, index) => at - dials[index].at);
  expect(gaps[0]).toBeLessThanOrEqual(500);
  expect(gaps.slice(0, 6)).toEqual(gaps.slice(0, 6).toSorted((a, b) => a - b));
  expect(Math.min(...gaps.slice(6))).toBeGreaterThanOrEqual(15_000);
  expect(Math.max(...gaps)).toBeLessThanOrEqual(30_000);
  expect(new Set(gaps.slice(6)).size).toBeGreaterThan(5);
});

test("a connection that stayed up resets the backoff", async () => {
  let refusing = true;
  const { clock, dials } = await linked((dial) =>
    refusing ? dial.hangUp(undefined, "Connection refused.") : accept(dial),
  );
  await clock.advance(120_000);
  refusing = false;
  await clock.advance(120_000);
  const before = dials.length;
  dials.at(-1).hangUp(1001, "");
  await clock.advance(500);
  expect(dials).toHaveLength(before + 1);
});

test("a silent peer is redialled within 30 s, and is offline meanwhile", async () => {
  let first = true;
  const { clock, dials, link, log, audit } = await linked((dial) => first && ((first = false), accept(dial)));
  await clock.advance(300_000);
  expect(dials).toHaveLength(1);
  dials[0].silent = true;
  await clock.advance(30_000);
  expect(dials.map(({ closed }) => closed)).toEqual([true, false]);
  expect(await link()).toMatchObject({ state: "offline", lastError: expect.stringContaining("silent") });
  expect(log.at(-1)).toContain("silent");
  expect(audit.map(({ tool }) => tool)).toEqual(expect.arrayContaining(["connect", "disconnect"]));
});

test("a night's sleep is followed by a probe at once", async () => {
  const { clock, dials } = await linked(accept);
  dials[0].silent = true;
  clock.sleep(8 * 3600_000);
  await clock.advance(2000);
  expect(dials[0].pings).toBe(1);
  await clock.advance(5500);
  expect(dials).toHaveLength(2);
});

test("connecting has a deadline", async () => {
  const { clock, dials, link } = await linked(() => undefined);
  expect((await link()).state).toBe("connecting");
  await clock.advance(16_000);
  expect(dials).toHaveLength(2);
  expect((await link()).lastError).toContain("did not answer");
});

test("three refusals in a row revoke, and fewer do not", async () => {
  const codes = [1008, 1008, 1001, 1008, 1008, 1008];
  const { clock, dials, link } = await linked((dial) => dial.hangUp(codes.shift(), ""));
  await clock.advance(600_000);
  expect(dials).toHaveLength(6);
  expect((await link()).state).toBe("revoked");
});

test.each([1013, 1002, 1001])("close code %i is routine, however often it comes", async (code) => {
  const { clock, dials, link } = await linked((dial) => dial.hangUp(code, ""));
  await clock.advance(20_000);
  expect([dials.length > 4, (await link()).state]).toEqual([true, "offline"]);
});

test("a replaced connection backs off in full, even across a wake, and says so", async () => {
  const { clock, dials, link } = await linked((dial) => (accept(dial), dial.hangUp(1000, "replaced")));
  clock.sleep(60_000);
  await clock.advance(29_000);
  expect(dials).toHaveLength(1);
  expect((await link()).lastError).toContain("replaced");
  await clock.advance(1000);
  expect(dials).toHaveLength(2);
});

test("a reload leaves unchanged links alone", async () => {
  const { clock, dials, keeper, links } = await linked(accept);
  links.push({ sandboxUrl: "https://B.test/", id: "laptop", token: "u" });
  await keeper.reload("https://b.test");
  await clock.advance(0);
  links[1] = { ...links[1], token: "new" };
  await keeper.reload("https://b.test");
  expect(dials.map(({ url, closed }) => [url, closed])).toEqual([
    ["https://a.test", false],
    ["https://b.test", true],
    ["https://b.test", false],
  ]);
});

async function enrolWith(reply) {
  const clock = new ManualClock();
  let attempts = 0;
  const outcome = enrol(
    new MemoryTransport({ onEnrol: () => reply(++attempts) }),
    clock,
    "https://a.test",
    " pair\n",
  ).catch((error) => error.message);
  await clock.advance(60_000);
  return { outcome: await outcome, attempts };
}

test.each(["hostToken", "token"])("enrolment waits for a tunnel, and accepts %s", async (field) => {
  const { outcome } = await enrolWith((attempt) => {
    if (attempt === 1) throw new Failure("Connection refused.");
    return attempt < 4
      ? { status: 502, body: "" }
      : { status: 200, body: JSON.stringify({ id: "laptop", [field]: "t" }) };
  });
  expect(outcome).toEqual({ sandboxUrl: "https://a.test", id: "laptop", token: "t" });
});

test.each([
  [401, "", /fresh setup command/],
  [302, "", /redirect/],
  [404, "", /HTTP 404/],
  [200, "<html>Sign in</html>", /captive portal/],
  [200, '{"id":"laptop"}', /captive portal/],
])("enrolment does not retry %i %s", async (status, body, message) => {
  expect(await enrolWith(() => ({ status, body }))).toEqual({ outcome: expect.stringMatching(message), attempts: 1 });
});

test("enrolment gives up on a server that never answers", async () => {
  const hang = () => new Promise(() => undefined);
  expect(await enrolWith(hang)).toEqual({ outcome: expect.stringContaining("did not answer"), attempts: 3 });
});

test("sandbox URLs", () => {
  expect(acceptSandboxUrl(" HTTPS://Box.Example.com:443/team// ", false)).toBe("https://box.example.com/team");
  expect(acceptSandboxUrl("box.example.com", false)).toBe("https://box.example.com");
  for (const url of ["http://localhost:1", "http://127.0.0.9:1", "http://[::1]:1"])
    expect(acceptSandboxUrl(url, false)).toBe(url);
  for (const url of ["http://box.test", "http://127.0.0.1.box.test"])
    expect(() => acceptSandboxUrl(url, false)).toThrow("--allow-http");
  expect(acceptSandboxUrl("http://box.test", true)).toBe("http://box.test");
  expect(() => acceptSandboxUrl("ftp://box.test", true)).toThrow("not an https");
});
