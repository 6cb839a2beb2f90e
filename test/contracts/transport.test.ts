import { describe, expect, onTestFinished, test } from "vitest";
import { createHarness } from "../../adapters/memory/harness.js";
import { MemoryTransport } from "../../adapters/memory/transport.js";
import { createDialer } from "../../adapters/network/dialer.js";
import { createTransport } from "../../adapters/socket/transport.js";
import { Failure } from "../../ports/failure.js";
import { startSandbox } from "../support/agent.js";

// Each rig gives a transport and plays the sandbox at its far end. `reply` answers an enrolment, or never does.

async function inMemory({ reply = null, listening = true } = {}) {
  const tokens = [];
  const sandbox = {
    onEnrol: (token) => (tokens.push(token), reply ?? new Promise(() => undefined)),
    onDial: (socket) => (socket.open(), tokens.push(socket.token), socket.call((session) => session.describe())),
  };
  const transport = new MemoryTransport(listening ? sandbox : {});
  const socket = () => transport.sockets[0];
  return {
    transport,
    tokens,
    url: "https://a.test",
    token: "host-token",
    online: () => expect.poll(() => tokens.length).toBe(1),
    describe: () => socket().call((session) => session.describe()),
    hangUp: (code, reason) => socket().hangUp(code, reason),
    cut: () => socket().hangUp(undefined, "The line was cut."),
    isClosed: () => socket().closed,
  };
}

async function onLoopback({ reply = null, listening = true } = {}) {
  const tokens = [];
  const sandbox = await startSandbox();
  sandbox.onHello = (_socket, { token }) => void tokens.push(token);
  sandbox.onEnrol = (request, response) => {
    tokens.push(request.headers["x-intentic-pair"]);
    if (reply) response.writeHead(reply.status, { location: "/moved" }).end(reply.body);
    return true;
  };
  if (!listening) await sandbox.close();
  return {
    // Plain HTTP without a proxy needs nothing of the machine.
    transport: createTransport(createDialer({}, () => ({ proxies: {}, cas: [] }))),
    tokens,
    url: sandbox.url,
    token: sandbox.token,
    online: () => sandbox.online(),
    describe: () => sandbox.client.describe(),
    hangUp: (code, reason) => sandbox.socket.close(code, reason),
    cut: () => sandbox.socket.terminate(),
    isClosed: () => sandbox.socket.readyState === sandbox.socket.CLOSED,
  };
}

function dial({ transport, url, token }) {
  const seen = [];
  const note =
    (name) =>
    (...details) =>
      void seen.push([name, ...details]);
  const events = { opened: note("opened"), heard: note("heard"), accepted: note("accepted"), closed: note("closed") };
  const socket = transport.dial(url, token, createHarness().session, events);
  onTestFinished(() => socket.close());
  return { socket, seen, all: (name) => seen.filter(([event]) => event === name) };
}

describe.each([
  ["in memory", inMemory],
  ["on a real socket", onLoopback],
])("TransportPort %s", (_name, rig) => {
  test.each([200, 302, 401, 502])("enrolment makes one attempt, and hands over a %i as it came", async (status) => {
    const reply = { status, body: "héllo" };
    const { transport, url, tokens } = await rig({ reply });
    expect(await transport.enrol(url, "pair-1", new AbortController().signal)).toEqual(reply);
    expect(tokens).toEqual(["pair-1"]);
  });

  test("enrolment fails when nothing listens", async () => {
    const { transport, url } = await rig({ listening: false });
    await expect(transport.enrol(url, "pair-1", new AbortController().signal)).rejects.toBeInstanceOf(Failure);
  });

  test("the signal ends an enrolment that gets no reply", async () => {
    const { transport, url, tokens } = await rig();
    const stop = new AbortController();
    const enrolling = transport.enrol(url, "pair-1", stop.signal);
    await expect.poll(() => tokens).toHaveLength(1);
    stop.abort();
    await expect(enrolling).rejects.toBeInstanceOf(Failure);
  });

  test("a socket presents its token, serves the session, and is accepted once", async () => {
    const sandbox = await rig();
    const { seen, all } = dial(sandbox);
    expect(seen).toEqual([]);
    await sandbox.online();
    expect(sandbox.tokens).toEqual([sandbox.token]);
    expect(await sandbox.describe()).toMatchObject({ home: "/home/owner" });
    expect([seen[0], all("opened").length, all("accepted").length]).toEqual([["opened"], 1, 1]);
  });

  test("the answer to a ping is heard", async () => {
    const sandbox = await rig();
    const { socket, all } = dial(sandbox);
    await sandbox.online();
    const before = all("heard").length;
    socket.ping();
    await expect.poll(() => all("heard").length).toBeGreaterThan(before);
  });

  test.each([
    ["a close frame", (sandbox) => sandbox.hangUp(1008, "unauthorized"), [1008, "unauthorized"]],
    ["a cut line", (sandbox) => sandbox.cut(), [undefined, expect.stringContaining("cut")]],
  ])("%s is reported once", async (_how, end, details) => {
    const sandbox = await rig();
    const { all } = dial(sandbox);
    await sandbox.online();
    end(sandbox);
    await expect.poll(() => all("closed").length > 0 && sandbox.isClosed()).toBe(true);
    sandbox.cut();
    expect(all("closed")).toEqual([["closed", ...details]]);
  });

  test("a socket that can't connect closes with a reason and no code", async () => {
    const { seen } = dial(await rig({ listening: false }));
    expect(seen).toEqual([]);
    await expect.poll(() => seen).toEqual([["closed", undefined, expect.stringMatching(/refused/i)]]);
  });

  test("no event follows the host's own close", async () => {
    const sandbox = await rig();
    const { socket, seen } = dial(sandbox);
    await sandbox.online();
    const before = [...seen];
    socket.close();
    socket.ping();
    sandbox.hangUp(1000, "");
    await expect.poll(sandbox.isClosed).toBe(true);
    expect(seen).toEqual(before);
  });
});
