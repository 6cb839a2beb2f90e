import { once } from "node:events";
import { createServer, request } from "node:http";
import { join } from "node:path";
import * as current from "@modelcontextprotocol/client";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { expect, onTestFinished, test } from "vitest";
import { pairedHub, start } from "../support/hub-cli.js";
import { lacks, put, scratch, which } from "../support/machine.js";

const info = { name: "test", version: "1" };
const generations = {
  "@modelcontextprotocol/sdk": () => [new Client(info), StreamableHTTPClientTransport],
  "@modelcontextprotocol/client": () => [
    new current.Client(info, { versionNegotiation: { mode: "auto" } }),
    current.StreamableHTTPClientTransport,
  ],
};

test.each(Object.keys(generations))(
  "%s works through the bridge, hears progress, and starts while the computer is offline",
  async (generation) => {
    const { owner, laptop, hub, reaches } = await pairedHub();
    const connect = async () => {
      const [client, Transport] = generations[generation]();
      onTestFinished(() => client.close());
      await client.connect(
        new Transport(new URL(hub.mcpUrl), {
          requestInit: { headers: { authorization: `Bearer ${hub.bridgeToken}` } },
        }),
      );
      return client;
    };
    const echo = { name: "run_command", arguments: { command: "echo hello" } };

    const client = await connect();
    const { tools } = await client.listTools();
    expect(tools.map(({ name }) => name)).toContain("run_command");
    expect(await client.callTool(echo)).toMatchObject({
      isError: true,
      content: [{ text: expect.stringContaining("Run commands") }],
    });
    await owner.succeed("hub", "grant", "laptop", "--allow", "shell");
    expect((await client.callTool(echo)).content[0].text).toMatch(/Exit code 0[^]*hello/);

    // The command ends only once the client has heard that it runs.
    const waiting = { name: "run_command", arguments: { command: "until [ -e ~/heard ]; do sleep 0.1; done" } };
    const onprogress = ({ message }) => void put(join(laptop.home, "heard"), message);
    const options = generation.endsWith("sdk") ? [undefined, { onprogress }] : [{ onprogress }];
    expect((await client.callTool(waiting, ...options)).content[0].text).toMatch(/Exit code 0/);

    await laptop.succeed("run", "--stop");
    await reaches("offline");
    const late = await connect();
    expect((await late.listTools()).tools).toEqual(tools);
    await expect(late.callTool(echo)).rejects.toThrow(/"laptop" is offline/);
  },
);

/** The suite cannot send a token. This adds one, and passes Host and Origin on as they came. */
async function tokenAddingProxy(hub) {
  const proxy = createServer((incoming, outgoing) => {
    const headers = { ...incoming.headers, authorization: `Bearer ${hub.bridgeToken}` };
    const forwarded = request(hub.mcpUrl, { method: incoming.method, headers }, (answer) =>
      answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers)),
    );
    incoming.pipe(forwarded.on("error", () => outgoing.destroy()));
  });
  onTestFinished(() => proxy.close().closeAllConnections());
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${proxy.address().port}/mcp`;
}

test.skipIf(lacks("conformance", "node22"))("the bridge passes the MCP conformance scenarios", async () => {
  const url = await tokenAddingProxy((await pairedHub()).hub);
  for (const scenario of ["server-initialize", "ping", "tools-list", "dns-rebinding-protection"]) {
    const { child, finished } = start(
      which("node22"),
      [which("conformance"), "server", "--url", url, "--scenario", scenario],
      { cwd: scratch() },
    );
    onTestFinished(() => void child.kill("SIGKILL"));
    expect(await finished, scenario).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/Passed: ([1-9]\d*)\/\1, 0 failed/),
    });
  }
});
