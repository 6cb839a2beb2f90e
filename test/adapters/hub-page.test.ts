import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { launchChromium, openPage } from "../support/hub-browser.js";
import { asOwner, FACTS, onlineComputer, ownerToken, rpc, send, testHub, textResult } from "../support/hub.js";
import { lacks, scratch } from "../support/machine.js";

const WEB = { slug: "web", container: "intentic-sandbox-web", running: true, image: "intentic/sandbox:1.4" };

async function fleetComputer(hub, flow, rows = [WEB], facts = FACTS) {
  const computer = await onlineComputer(hub, { facts, flow, call: () => textResult(JSON.stringify(rows)) });
  await hub.grant("laptop", { sandboxes: "on", sandboxRemove: "on" });
  return computer;
}

async function* succeeds() {
  yield { kind: "result", message: "All done." };
}

test("the page is served under a policy that allows only its own script and styles", async () => {
  const hub = await testHub();
  const { headers, text } = await send(hub.url, { method: "GET" });
  expect(headers["content-security-policy"]).toMatch(
    /default-src 'none'; script-src 'sha256-[^ ]+'; style-src 'sha256-[^ ]+';.*frame-ancestors 'none'/,
  );
  expect(text).not.toContain(hub.bridgeToken);
});

describe.skipIf(lacks("chromium"))("in Chromium", () => {
  let browser;
  beforeAll(async () => void (browser = await launchChromium()));
  afterAll(() => browser?.close());

  test("the link signs in, leaves the address bar and is never part of a URL sent", async () => {
    const hub = await testHub();
    const { page, shows, press, requested } = await openPage(browser, hub.pageUrl);
    await shows("No computers yet");
    expect(page.url()).toBe(`${hub.url}/`);
    await page.reload();
    await shows("No computers yet");
    expect(requested.join()).not.toContain(ownerToken(hub));
    await press("Sign out");
    await shows("Sign in with your link");
    await page.reload();
    await shows("Sign in with your link");
  });

  test("a new owner token signs the page out, and its link signs it in again", async () => {
    const hub = await testHub();
    hub.pair("laptop");
    const { page, shows, text } = await openPage(browser, hub.pageUrl);
    await shows("Not connected yet");
    const { pageUrl } = (await asOwner(hub, { action: "newOwnerToken" })).json;
    await shows("no longer works");
    expect(await text()).not.toContain("laptop");
    await page.goto(pageUrl);
    await shows("Not connected yet");
  });

  test("a flow's lines show while it is still running, and the row follows its result", async () => {
    const hub = await testHub();
    const rows = [{ ...WEB }];
    let proceed;
    const paused = new Promise((resolve) => (proceed = resolve));
    const computer = await fleetComputer(
      hub,
      async function* () {
        yield { kind: "line", text: "Stopping the tunnel" };
        await paused;
        rows[0].running = false;
        yield { kind: "result", message: "Stopped web." };
      },
      rows,
    );
    const { press, shows } = await openPage(browser, hub.pageUrl);
    await press("Stop web");
    await shows("Stopping the tunnel", ".flow");
    await shows("Running…", ".flow");
    await press("Restart web");
    proceed();
    await shows("Stopped web.", ".flow");
    await shows("Stopped", ".sandboxes");
    expect(computer.flows).toEqual([{ op: "stop", slug: "web" }]);
  });

  test("removal and revoking ask first, and a rebuild asks for its hash", async () => {
    const hub = await testHub();
    const computer = await fleetComputer(hub, succeeds);
    const { page, press, answer, shows } = await openPage(browser, hub.pageUrl);
    await press("Remove web");
    await shows("Remove web?", "dialog");
    await page.keyboard.press("Enter");
    await press("Revoke");
    await answer("Cancel");
    await press("Rebuild web");
    await page.keyboard.type(` ${"AB".repeat(32)}\n`);
    await shows("All done.");
    await press("Remove web");
    await answer("Remove");
    await expect
      .poll(() => computer.flows)
      .toEqual([
        { op: "rebuild", slug: "web", hash: "ab".repeat(32) },
        { op: "remove", slug: "web" },
      ]);
    await press("Revoke");
    await answer("Revoke");
    await shows("No computers yet");
    expect((await computer.closed).code).toBe(1008);
  });

  test("whatever a computer sends is shown as text, and fits a phone", async () => {
    const hub = await testHub();
    const odd = (field) => `<i>${field}</i>${"w".repeat(120)}`;
    const facts = { os: odd("os"), arch: odd("arch"), shell: odd("shell"), home: odd("home"), roots: [odd("root")] };
    await fleetComputer(
      hub,
      async function* () {
        yield { kind: "line", text: odd("line") };
        yield { kind: "error", message: odd("error") };
      },
      [{ ...WEB, slug: odd("slug"), image: odd("image") }],
      facts,
    );
    const { page, shows } = await openPage(browser, hub.pageUrl, { width: 320, height: 640 });
    await page.locator("[data-op=logs]").click();
    await page.locator("summary::-p-text(MCP config)").click();
    for (const field of ["os", "arch", "shell", "home", "root", "slug", "image", "line", "error"])
      await shows(odd(field));
    expect(await page.$$("i")).toEqual([]);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(320);
  });

  test("the keyboard alone changes a grant, and a refresh keeps focus and half-typed folders", async () => {
    const hub = await testHub();
    const computer = await onlineComputer(hub);
    const { page, shows } = await openPage(browser, hub.pageUrl);
    await shows("Online");
    const tabTo = async (selector) => {
      for (let presses = 0; presses < 20 && !(await page.$(`${selector}:focus`)); presses += 1)
        await page.keyboard.press("Tab");
    };
    await tabTo("[name=write]");
    await page.keyboard.press("Space");
    await expect.poll(() => computer.grants.at(-1).write).toBe("on");
    await tabTo("textarea");
    await page.keyboard.type("~/co");
    await hub.grant("laptop", { write: "on", screen: "on" });
    await page.waitForSelector("[name=screen]:checked");
    await page.keyboard.type("de\n~/notes");
    await page.keyboard.press("Tab");
    await page.keyboard.press("Enter");
    await expect
      .poll(() => computer.grants.at(-1))
      .toMatchObject({ write: "on", shell: "off", roots: "~/code\n~/notes" });
  });

  test("a switch that could not be saved goes back, and says so", async () => {
    const hub = await testHub();
    hub.pair("laptop");
    await hub.grant("laptop", { shell: "on" });
    const { page, flip, shows } = await openPage(browser, hub.pageUrl);
    await page.waitForSelector("[name=shell]:checked");
    await hub.close();
    await flip("shell");
    await shows("Not saved. The hub is not answering");
    expect(await page.$("[name=shell]:checked")).not.toBeNull();
  });

  test("after a restart the config has no token until a new one is made, and then it can be copied and used", async () => {
    const stateDir = scratch();
    const first = await testHub({ stateDir });
    first.pair("laptop");
    await first.close();
    const hub = await testHub({ stateDir });
    const { page, context, press, answer, shows } = await openPage(browser, `${hub.url}/#${ownerToken(first)}`);
    await context.overridePermissions(hub.url, ["clipboard-read", "clipboard-sanitized-write"]);
    await page.locator("summary").click();
    await page.select("select", "Cursor");
    await shows('"Bearer YOUR_TOKEN"');
    await press("New bridge token");
    await answer("Replace");
    await shows("bridge_");
    await press("Make a token for this computer");
    await shows('"Bearer client_');
    await press("Copy config");
    await shows("Copied");
    const { url, headers } = JSON.parse(await page.evaluate(() => navigator.clipboard.readText())).mcpServers.laptop;
    expect((await send(url, { headers, body: { jsonrpc: "2.0", id: 1, method: "ping" } })).json.result).toEqual({});
    expect((await rpc(hub, { id: 1, method: "ping" }, { token: first.bridgeToken })).status).toBe(401);
  });
});
