import { cpSync, mkdirSync, readFileSync, rmdirSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { launchChromium, openPage } from "../support/hub-browser.js";
import { asOwner, onlineComputer, ownerToken, rpc, send, testHub } from "../support/hub.js";
import { lacks, scratch } from "../support/machine.js";
import { RELEASE } from "../support/release.js";

const add = async (hub, name) => (await asOwner(hub, { action: "addClient", name, computers: ["laptop"] })).json.token;
const ping = (hub, token, name = "laptop") => send(hub.mcpUrl(name), { token, body: { id: 1, method: "ping" } });

test("a token opens only its computers, not a later namesake, and its last use survives a restart", async () => {
  const stateDir = scratch();
  const first = await testHub({ stateDir });
  for (const name of ["laptop", "secret"]) first.pair(name);
  const token = await add(first, "Cursor");
  const before = readFileSync(join(stateDir, "hub.json"), "utf8");
  expect([(await ping(first, token)).status, (await ping(first, first.bridgeToken)).status]).toEqual([200, 200]);
  expect(readFileSync(join(stateDir, "hub.json"), "utf8")).toBe(before);
  const [hidden, absent] = [await ping(first, token, "secret"), await ping(first, token, "nope")];
  expect([hidden.status, hidden.text.replace("secret", "nope")]).toEqual([404, absent.text]);
  await asOwner(first, { action: "revoke", id: "laptop" });
  first.pair("laptop");
  await first.close();
  const hub = await testHub({ stateDir });
  expect((await asOwner({ ...first, localUrl: hub.localUrl }, { action: "list" })).json.clients).toMatchObject([
    { name: "bridge", allComputers: true, lastUsed: expect.any(String) },
    { name: "Cursor", computers: [], lastUsed: expect.any(String) },
  ]);
  expect((await ping(hub, token)).status).toBe(404);
});

test("another client can't cancel a call, and revoking its token ends it", async () => {
  const hub = await testHub();
  const signals = [];
  await onlineComputer(hub, { call: (_params, signal) => new Promise(() => signals.push(signal)) });
  const [token, other] = [await add(hub, "one"), await add(hub, "two")];
  const running = rpc(hub, { id: 1, method: "tools/call" }, { token });
  await expect.poll(() => signals.length).toBe(1);
  await rpc(hub, { method: "notifications/cancelled", params: { requestId: 1 } }, { token: other });
  await asOwner(hub, { action: "revokeClient", name: " ONE " });
  expect((await running).json.error.message).toContain("its token was revoked");
  await expect.poll(() => signals[0].aborted).toBe(true);
});

const signIn = (hub, link) => send(`${hub.localUrl}/owner/session`, { body: { link } });
const linkOf = (hub) => new URL(hub.pageUrl).hash.slice(1);
const statusAs = async (hub, token) => (await asOwner(hub, { action: "list" }, token)).status;

test("a session outlives a restart, a used link opens nothing, and one session too many ends the oldest", async () => {
  const stateDir = scratch();
  const first = await testHub({ stateDir });
  const links = [ownerToken(first), ...Array.from({ length: 32 }, () => linkOf(first))];
  const sessions = [];
  for (const link of links) sessions.push((await signIn(first, link)).json.token);
  for (const link of [links[0], links[32]])
    expect([await statusAs(first, link), (await signIn(first, link)).status]).toEqual([401, 401]);
  await first.close();
  const hub = await testHub({ stateDir });
  const tokens = [links[0], sessions[0], sessions[1], sessions[32]];
  expect(await Promise.all(tokens.map((token) => statusAs(hub, token)))).toEqual([401, 401, 200, 200]);
});

test("one client too many is refused, and cuts off none", async () => {
  const hub = await testHub();
  hub.pair("laptop");
  const tokens = [];
  for (let count = 0; count < 200; count++) tokens.push(await add(hub, `client ${count}`));
  const refused = await asOwner(hub, { action: "addClient", name: "more", computers: ["laptop"] });
  expect([refused.status, (await ping(hub, tokens[0])).status]).toEqual([409, 200]);
});

test("when nothing can be saved, calls go on, and a sign-in or a revocation fails aloud and can be repeated", async () => {
  const stateDir = scratch();
  const hub = await testHub({ stateDir });
  hub.pair("laptop");
  const [token, link] = [await add(hub, "one"), linkOf(hub)];
  const both = () => Promise.all([signIn(hub, link), asOwner(hub, { action: "revokeClient", name: "one" })]);
  mkdirSync(join(stateDir, "hub.json.tmp"));
  for (const { text } of await both()) expect(text).toContain("Nothing was changed");
  expect((await ping(hub, token)).status).toBe(200);
  rmdirSync(join(stateDir, "hub.json.tmp"));
  expect([...(await both()), await ping(hub, token)].map(({ status }) => status)).toEqual([200, 200, 401]);
});

describe.skipIf(lacks("chromium"))("in Chromium", () => {
  let browser;
  beforeAll(async () => void (browser = await launchChromium()));
  afterAll(() => browser?.close());
  const reads = (tab, text) => expect.poll(() => tab.evaluate(() => document.body.innerText)).toContain(text);

  test("signing out ends every tab and the link, but no other browser, and never claims a false success", async () => {
    const stateDir = scratch();
    const hub = await testHub({ stateDir });
    const link = hub.pageUrl;
    const other = await openPage(browser, hub.pageUrl);
    const { page, context, press, shows } = await openPage(browser, link);
    await shows("No computers yet");
    const tab = await context.newPage();
    await tab.goto(link);
    await reads(tab, "No computers yet");
    const session = await tab.evaluate(() => localStorage.getItem("intentic-hub-session:/"));
    await page.bringToFront();
    await press("Sign out");
    await reads(tab, "Sign in with your link");
    expect((await asOwner(hub, { action: "list" }, session)).status).toBe(401);
    await page.goto(link);
    await shows("no longer works");
    await other.page.reload();
    await other.shows("No computers yet");
    mkdirSync(join(stateDir, "hub.json.tmp"));
    await other.press("Sign out");
    await other.shows("You are still signed in. Nothing was changed");
  });

  test("two tabs that race with the token that the release stored both get in", async () => {
    const stateDir = scratch();
    cpSync(join(RELEASE, "home/.intentic/hub"), stateDir, { recursive: true });
    const { owner } = JSON.parse(readFileSync(join(RELEASE, "hub-tokens.json"), "utf8"));
    const hub = await testHub({ stateDir });
    const { page, context } = await openPage(browser, hub.url);
    await page.evaluate((token) => localStorage.setItem("intentic-hub:/", token), owner);
    const tabs = [page, await context.newPage()];
    await Promise.all(tabs.map((tab) => tab.goto(hub.url)));
    for (const tab of tabs) {
      await tab.bringToFront();
      await reads(tab, "Bridge token");
    }
    expect((await asOwner(hub, { action: "list" }, owner)).status).toBe(401);
  });

  test("the release's link signs in, and signing out of a hub that is down says so", async () => {
    const stateDir = scratch();
    cpSync(join(RELEASE, "home/.intentic/hub"), stateDir, { recursive: true });
    const { owner } = JSON.parse(readFileSync(join(RELEASE, "hub-tokens.json"), "utf8"));
    const hub = await testHub({ stateDir });
    const { press, shows } = await openPage(browser, `${hub.url}/#${owner}`);
    await shows("Opens every computer");
    await hub.close();
    await press("Sign out");
    await shows("You are still signed in. The hub is not answering");
  });

  test("a card makes a token for each kind of client, and withdraws one that was revoked elsewhere", async () => {
    const hub = await testHub();
    hub.pair("laptop");
    const { page, press, shows } = await openPage(browser, hub.pageUrl);
    await page.locator("summary").click();
    for (const kind of ["Codex", "Cursor"]) {
      await page.select("select", kind);
      await press("Make a token for this computer");
      await shows(`“${kind} for laptop” opens only laptop`);
    }
    await page.waitForSelector("[data-part=copy-config]:focus");
    await asOwner(hub, { action: "revokeClient", name: "cursor for laptop" });
    await shows("Bearer YOUR_TOKEN");
  });

  test("a double click makes one token, which leaves the page when it is revoked or the owner signs out", async () => {
    const hub = await testHub();
    hub.pair("laptop");
    const { page, control, press, answer, shows, text } = await openPage(browser, hub.pageUrl);
    await page.locator("[data-part=client-name]").fill("Cursor at work");
    await page.locator("[data-part=choices] input").click();
    await control("button", "Add client").click({ count: 2 });
    await shows("client_");
    await page.waitForSelector("[data-part=copy-token]:focus");
    expect(await text("[data-part=clients-note]")).toBe("");
    expect((await ping(hub, await text("[data-part=token]"))).status).toBe(200);
    await press("Revoke token Cursor at work");
    await answer("Revoke");
    await page.waitForSelector("[data-part=clients-title]:focus");
    expect(await text()).not.toContain("client_");
    await press("Show bridge token");
    await shows(hub.bridgeToken);
    await press("Sign out");
    await shows("Sign in with your link");
    expect(await page.content()).not.toContain(hub.bridgeToken);
  });
});
