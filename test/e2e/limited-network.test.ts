import { readdirSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { connectedAgent } from "../support/agent.js";
import { freePort, listening, loopbackProxy } from "../support/company.js";
import { lacks } from "../support/machine.js";

const SHELL = { shell: "on", write: "on" };

async function limitedAgent(env, ...limits) {
  const agent = await connectedAgent({ scopes: SHELL, env });
  expect(await agent.cli("limit", ...limits)).toMatchObject({ code: 0, stdout: expect.not.stringMatching("refused") });
  return { ...agent, sh: async (command) => (await agent.call("run_command", { command })).text };
}

describe.skipIf(lacks("bwrap", "nsenter", "curl"))("a limited network", () => {
  test("the command in the answer allows the host, and an owner who is asked can allow one too", async () => {
    const port = await listening(createServer((_asked, answer) => answer.end("hello")));
    const { address } = await loopbackProxy(createServer((_asked, answer) => answer.end("forwarded")));
    const proxies = { http_proxy: address, https_proxy: address, no_proxy: "", NO_PROXY: "" };
    const agent = await limitedAgent(proxies, "--network", "none");
    // An address that is kept for examples. Only the stand-in proxy hears of it.
    const get = (host, how = "") => agent.sh(`curl -s ${how} http://192.0.2.${host}:${port}`);
    const [, remedy] = /`intentic-host (limit .*?)`/.exec(await get(1));
    await agent.cli(...remedy.split(" "));
    expect(await get(1)).toContain("forwarded");
    expect(await get(1, "-p")).toContain("hello");

    await agent.cli("limit", "--ask", "shell", "--allow-command", "curl");
    const answer = async (verb, host) => {
      const getting = get(host);
      let waiting;
      await expect
        .poll(async () => ([waiting] = JSON.parse((await agent.cli("approvals", "--json")).stdout)))
        .toHaveLength(1);
      expect(waiting).toMatchObject({ tool: "network", summary: expect.stringContaining(`192.0.2.${host}:${port}`) });
      await agent.cli(verb, waiting.id);
      return getting;
    };
    expect(await answer("approve", 2)).toContain("forwarded");
    expect(await get(2, "-p")).toContain("hello");
    expect(await answer("deny", 3)).toContain("The owner said no");
  });

  test("a leftover server is taken over after a restart, and a pause ends it and the relay", async () => {
    const port = await freePort();
    const agent = await limitedAgent({}, "--network", "none");
    const fetched = () =>
      fetch(`http://127.0.0.1:${port}`).then(
        (reply) => reply.text(),
        () => "unreachable",
      );
    await agent.sh(`timeout 100 node -e 'http.createServer((_, r) => r.end("inside")).listen(${port})' &>/dev/null &`);
    await expect.poll(fetched).toBe("inside");
    await agent.cli("run", "--stop");
    await agent.run();
    expect(await agent.sh(`curl -s localhost:${port}`)).toContain("inside");
    expect(await fetched()).toBe("inside");
    await agent.cli("pause");
    await expect.poll(fetched).toBe("unreachable");
    await agent.cli("run", "--stop");
    await expect.poll(() => readdirSync(join(agent.stateDir, "relays"))).toEqual([]);
  });
});
