import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { text as bodyOf } from "node:stream/consumers";
import { describe, expect, it, onTestFinished } from "vitest";
import { connectedAgent } from "../support/agent.js";
import { BROWSING, browserProcesses, offlineChromium, refIn, serveSite } from "../support/browser.js";
import { lacks, scratch } from "../support/machine.js";

const FORM = `<title>Sign in</title><form method=post action=/session><label>Email <input name=email></label><label>Password <input name=password type=password></label><button>Sign in</button></form>`;

const loginSite = () =>
  serveSite({
    "/": (request, response) =>
      response.end(request.headers.cookie === "user=ada" ? "<title>Account</title><p>Hello, Ada</p>" : FORM),
    "/session": async (request, response) => {
      const known = (await bodyOf(request)) === "email=ada%40site.test&password=hunter2";
      response.writeHead(303, { location: "/", ...(known && { "set-cookie": "user=ada; Max-Age=3600" }) }).end();
    },
  });

async function signIn(host, site) {
  const form = await host.call("browser_open", { url: site.url.replace("http://", "") });
  await host.call("browser_fill", { ref: refIn(form, 'textbox "Email"'), text: "ada@site.test" });
  await host.call("browser_fill", { ref: refIn(form, 'textbox "Password"'), text: "hunter2" });
  expect((await host.call("browser_click", { ref: refIn(form, 'button "Sign in"') })).text).toContain("Page: Account");
  return form;
}

it.skipIf(process.env.E2E_BINARY)("loads the browser library only for browser_open", async () => {
  const loadedAfter = async (tool, args) => {
    const coverage = scratch();
    const host = await connectedAgent({
      scopes: BROWSING,
      env: { NODE_V8_COVERAGE: coverage, INTENTIC_HOST_BROWSER: "/no/such" },
    });
    await host.call(tool, args);
    host.agent.child.kill("SIGTERM");
    await host.agent.done;
    const scripts = readdirSync(coverage).flatMap(
      (name) => JSON.parse(readFileSync(join(coverage, name), "utf8")).result,
    );
    return scripts.some(
      ({ url }) => url.startsWith("file:") && readFileSync(new URL(url), "utf8").includes("Target.setAutoAttach"),
    );
  };
  expect([await loadedAfter("browser_snapshot"), await loadedAfter("browser_open", { url: "about:blank" })]).toEqual([
    false,
    true,
  ]);
});

describe.skipIf(lacks("chromium"))("the built agent with real Chromium", () => {
  it("signs in, keeps the login over a restart, and leaves no browser behind after a stop, a pause or a kill", async () => {
    const site = await loginSite();
    const host = await connectedAgent({ scopes: BROWSING, env: offlineChromium() });
    const running = () => browserProcesses(host.stateDir);
    const reopen = async () =>
      expect((await host.call("browser_open", { url: site.url })).text).toContain("Page: Account");
    expect((await signIn(host, site)).text).toContain("runs without a window");
    expect((await host.call("browser_read")).text).toContain("Hello, Ada");
    expect(host.read("audit.jsonl") + host.read("host.log")).not.toContain("hunter2");
    expect(
      running()
        .map(({ command }) => command)
        .join(),
    ).toContain("--remote-debugging-pipe");

    host.agent.child.kill("SIGTERM");
    await host.agent.done;
    expect(running()).toEqual([]);

    const second = await host.run();
    await reopen();
    await host.cli("pause");
    expect(running()).toEqual([]);
    await host.cli("resume");
    await reopen();

    second.child.kill("SIGKILL");
    await expect.poll(running).toEqual([]);
    await host.run();
    await reopen();
  }, 180_000);

  it.skipIf(lacks("Xvfb"))("works in a window when there is a display", async () => {
    const xvfb = spawn("Xvfb", ["-displayfd", "1", "-screen", "0", "1280x900x24", "-nolisten", "tcp"], {
      stdio: ["ignore", "pipe", "ignore"],
    });
    onTestFinished(() => void xvfb.kill());
    const DISPLAY = `:${String(await once(xvfb.stdout, "data")).trim()}`;
    const host = await connectedAgent({ scopes: BROWSING, env: { ...offlineChromium(), DISPLAY } });
    await signIn(host, await loginSite());
    expect(
      browserProcesses(host.stateDir)
        .map(({ command }) => command)
        .join(),
    ).not.toContain("--headless");
  });
});
