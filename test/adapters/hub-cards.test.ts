import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { launchChromium, openPage } from "../support/hub-browser.js";
import { asOwner, enroll, onlineComputer, scriptedComputer, testHub } from "../support/hub.js";
import { lacks, scratch } from "../support/machine.js";

const OFF = { shell: "off", write: "off", screen: "off", control: "off", sandboxes: "off", sandboxRemove: "off" };
const LIMITS = { deny: [], folders: [], hide: [], confine: false };
const ACCESS = { paused: false, limits: LIMITS, switches: OFF, folders: [], folderProblems: [], approvals: [] };

const viewOf = async (hub) => (await asOwner(hub, { action: "list" })).json.computers[0];
const reports = (frame) => ({
  async *access() {
    yield frame;
    await new Promise(() => {});
  },
});

/** A computer that stops answering grants between `sleep` and `wake`. */
async function sleeper(hub, name) {
  let asleep, wake;
  const computer = await onlineComputer(hub, { setScopes: () => asleep }, name);
  return { ...computer, sleep: () => void (asleep = new Promise((resolve) => (wake = resolve))), wake: () => wake() };
}

test("what a computer reports is cut to size, and keys that the hub does not know are dropped", async () => {
  const hub = await testHub();
  const approvals = Array(500).fill({ id: "a", tool: "run_command", summary: "x".repeat(5000) });
  await onlineComputer(hub, reports({ ...ACCESS, approvals, limits: { ...LIMITS, later: 1 } }));
  await expect.poll(async () => (await viewOf(hub)).limits).toEqual(LIMITS);
  expect((await viewOf(hub)).approvals.map(({ summary }) => summary.length)).toEqual(Array(20).fill(1024));
});

test("each grant gets a fresh look, and only the newest stream stays open", async () => {
  const hub = await testHub();
  const signals: AbortSignal[] = [];
  await onlineComputer(hub, { access: ({ signal }) => (signals.push(signal), reports(ACCESS).access()) });
  await hub.grant("laptop", { shell: "on" });
  await hub.grant("laptop", { write: "on" });
  await expect.poll(() => signals.map(({ aborted }) => aborted)).toEqual([true, true, false]);
});

test.each([
  ["has the wrong shape", { ...ACCESS, paused: "yes" }],
  ["is too large even when cut", { ...ACCESS, folders: Array(256).fill("x".repeat(1024)) }],
])("a report that %s leaves the computer online, and nothing claimed", async (_what, frame) => {
  const hub = await testHub();
  await onlineComputer(hub, reports(frame));
  await hub.grant("laptop", { shell: "on" });
  expect(await viewOf(hub)).toMatchObject({ state: "online", paused: null, limits: null, pending: [] });
});

test("the last report and an undelivered change outlive a restart, and an older agent clears the report", async () => {
  const stateDir = scratch();
  const first = await testHub({ stateDir });
  const approvals = [{ id: "a", tool: "run_command", summary: "command: ls" }];
  const { token, socket } = await onlineComputer(first, reports({ ...ACCESS, paused: true, approvals }));
  await expect.poll(async () => (await viewOf(first)).paused).toBe(true);
  socket.close();
  await expect.poll(async () => (await viewOf(first)).state).toBe("offline");
  await first.grant("laptop", { write: "on" });
  await first.close();
  const hub = await testHub({ stateDir, port: Number(new URL(first.url).port) });
  expect(await viewOf(first)).toMatchObject({ paused: true, approvals: null, pending: ["write"] });
  await scriptedComputer(hub, token);
  await expect.poll(() => viewOf(first)).toMatchObject({ state: "online", paused: null, pending: [] });
});

describe.skipIf(lacks("chromium"))("in Chromium", () => {
  let browser;
  beforeAll(async () => void (browser = await launchChromium()));
  afterAll(() => browser?.close());

  const focused = (page) => page.evaluate(() => (document.activeElement as HTMLElement).dataset.part);

  test("a sleeping computer holds up no other card, and its changes show as pending and arrive in order", async () => {
    const hub = await testHub();
    const [slow, quick] = [await sleeper(hub, "slow"), await sleeper(hub, "quick")];
    const { page, shows, text } = await openPage(browser, hub.pageUrl);
    await shows("does not report a pause or limits");
    slow.sleep();
    for (const key of ["shell", "write", "shell"]) await page.locator(`[aria-label=slow] [name=${key}]`).click();
    await page.locator("[aria-label=quick] [name=screen]").click();
    await shows("Saved: “See the screen” is on. The computer has it.", "[aria-label=quick]");
    expect(quick.grants.at(-1).screen).toBe("on");
    await shows("“Run commands” is off. The computer has not confirmed it yet.", "[aria-label=slow]");
    hub.pair("third");
    await shows("third");
    await page.reload();
    await shows("Pending: waiting for the computer");
    slow.wake();
    await expect.poll(text).not.toContain("Pending");
    expect(slow.grants.slice(1).map(({ shell, write }) => [shell, write].join(" "))).toEqual([
      "on off",
      "on on",
      "off on",
    ]);
  });

  test("the note says what was saved, and names a relative line while the computer is away", async () => {
    const hub = await testHub();
    hub.pair("laptop");
    const { page, flip, press, shows } = await openPage(browser, hub.pageUrl);
    await page.locator("textarea").fill("~/code\nnotes");
    await flip("write");
    await shows("Saved: “Create and change files” is on.", "[data-part=note]");
    await shows("Your edits to the folders are not saved yet.", "[data-part=note]");
    expect((await viewOf(hub)).folders).toEqual([]);
    await press("Save folders");
    await shows('Saved: the folders. The computer gets it when it next connects.\n"notes" grants nothing');
    expect(await focused(page)).toBe("save-folders");
  });

  test("a double click adds once, and the command outlives a restart, during which nothing looks live", async () => {
    const stateDir = scratch();
    const first = await testHub({ stateDir });
    await onlineComputer(first, {}, "desk");
    const { page, control, shows, text } = await openPage(browser, first.pageUrl);
    await control("textbox", "Name of a new computer").fill("laptop");
    await control("button", "Add computer").click({ count: 2 });
    await shows("intentic-host setup");
    expect([await text("[data-part=add-note]"), await focused(page)]).toEqual(["", "copy-command"]);
    const pairing = (await text("[aria-label=laptop] [data-part=command]")).split(" ").at(-1);
    await first.close();
    await shows("The hub is not answering");
    expect(await text()).not.toMatch(/Online|In effect now/);
    const hub = await testHub({ stateDir, port: Number(new URL(first.url).port) });
    await shows("Not connected yet");
    await shows(pairing);
    expect((await enroll(hub, pairing)).status).toBe(200);
    await shows("has been used");
    expect(await text()).not.toContain(pairing);
    expect(await focused(page)).toBe("name");
    expect((await enroll(hub, pairing)).status).toBe(401);
  });

  test("a command is withdrawn when it is replaced, and when it expires", async () => {
    const hub = await testHub({ deadlines: { pairingMs: 6000 } });
    hub.pair("laptop");
    const { press, shows, text } = await openPage(browser, hub.pageUrl);
    await press("Connect");
    await shows("intentic-host setup");
    hub.pair("laptop");
    await shows("replaced by a newer one");
    expect(await text()).not.toContain("intentic-host setup");
    await press("Connect");
    await shows("intentic-host setup");
    await shows("has expired");
    expect(await text()).not.toContain("intentic-host setup");
  });

  test("a hub that hangs is shown as not answering, and a waiting button as unusable", async () => {
    const hub = await testHub();
    await onlineComputer(hub);
    const { page, press, shows, text } = await openPage(browser, hub.pageUrl);
    await shows("Online");
    const held = [];
    await page.setRequestInterception(true);
    page.on("request", (request) => held.push(request));
    await press("Save folders");
    await page.waitForSelector("[data-part=save-folders][aria-disabled=true]:focus");
    await shows("The hub is not answering");
    expect(await text()).not.toContain("Online");
    await expect
      .poll(async () => (await Promise.all(held.splice(0).map((request) => request.continue())), text()))
      .toMatch(/Online[^]*Saved: the folders/);
  });
});
