import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { HASH } from "../support/fleet.js";
import { launchChromium, openPage, usableButtons } from "../support/hub-browser.js";
import { asOwner, onlineComputer, testHub, textResult } from "../support/hub.js";
import { lacks, scratch } from "../support/machine.js";

const row = (slug) => ({ slug, running: true, image: "sandbox:1" });

/** A computer with no `reportFleet`, as the stock agent is. A change prints a line, then waits for `proceed`. */
async function olderComputer(hub, { flow, scopes = { sandboxes: "on", sandboxRemove: "on" } } = {}) {
  const rows = [row("db"), row("web")];
  let proceed;
  const paused = new Promise((resolve) => (proceed = resolve));
  async function* waits({ op, slug }) {
    yield { kind: "line", text: `Doing the ${op} of ${slug}` };
    if (op !== "logs") await paused;
    yield { kind: "result", message: `Did the ${op} of ${slug}.` };
  }
  const computer = await onlineComputer(hub, { flow: flow ?? waits, call: () => textResult(JSON.stringify(rows)) });
  await hub.grant("laptop", scopes);
  const listings = () => computer.messages.filter(({ params }) => params?.name === "list_sandboxes").length;
  return { ...computer, rows, proceed, listings };
}

test("the hub runs a repeated flow once, refuses another on that sandbox, and forgets a revoked computer's", async () => {
  const hub = await testHub();
  const computer = await olderComputer(hub);
  const ask = (start) => asOwner(hub, { action: "fleet", id: "laptop", start });
  await Promise.all([ask({ op: "update", slug: "web" }), ask({ op: "update", slug: "web" })]);
  expect(await ask({ op: "stop", slug: "web" })).toMatchObject({ status: 409 });
  await expect.poll(async () => (await ask()).json.flows).toMatchObject([{ state: "running", count: 1 }]);
  expect(computer.flows).toHaveLength(1);
  await asOwner(hub, { action: "revoke", id: "laptop" });
  await olderComputer(hub);
  expect((await ask()).json.flows).toEqual([]);
});

describe.skipIf(lacks("chromium"))("an older agent's sandboxes in Chromium", () => {
  let browser;
  beforeAll(async () => void (browser = await launchChromium()));
  afterAll(() => browser?.close());

  test("two updates and a log run side by side, and another tab shows them to their end", async () => {
    const hub = await testHub();
    const computer = await olderComputer(hub);
    const { page, context, control, press, shows } = await openPage(browser, hub.pageUrl);
    await control("button", "Update web").click({ count: 2 });
    await shows("Busy until its update ends.", ".sandboxes");
    await press("Update db");
    await expect.poll(() => usableButtons(page)).toEqual(["Logs db", "Logs web"]);
    await press("Logs web");
    await shows("Did the logs of web.");
    await page.close();

    const other = await context.newPage();
    await other.goto(hub.url);
    const flows = () => other.$eval("[data-part=flows]", (element) => element.innerText);
    await expect.poll(flows).toMatch(/Running…[^]*Doing the update of db[^]*Running…[^]*Doing the update of web/);
    computer.proceed();
    await expect.poll(flows).toMatch(/Did the update of db[^]*Did the update of web/);
    expect(computer.flows.map(({ op, slug }) => [op, slug].join(" "))).toEqual(["update web", "update db", "logs web"]);
  });

  test("the list is read once, shows its age, and Refresh reads it again", async () => {
    const hub = await testHub({ deadlines: { fleetReportMs: 0 } });
    const computer = await olderComputer(hub, { scopes: { shell: "on" } });
    const { page, press, shows } = await openPage(browser, hub.pageUrl);
    await shows("Listed ");
    await page.reload();
    await shows("“Manage sandboxes on this computer” is off.");
    await shows("Listed ");
    expect(await usableButtons(page)).toEqual(["Logs db", "Logs web"]);
    await press("Stop web");
    expect(computer.listings()).toBe(1);
    computer.rows.length = 0;
    await press("Refresh");
    await shows("None on this computer.");
    expect([computer.listings(), computer.flows]).toEqual([2, []]);
  });

  test("an update's fallback, listed as if it were a sandbox, can't be removed", async () => {
    const hub = await testHub();
    (await olderComputer(hub)).rows.splice(0, 2, row("web.previous"));
    const { page, shows } = await openPage(browser, hub.pageUrl);
    await shows("the old container that an update falls back on");
    expect(await usableButtons(page)).toEqual(["Logs web.previous"]);
  });

  test("Roll back asks first, a hash may be pasted as printed, and focus stays in the panel", async () => {
    const hub = await testHub();
    const computer = await olderComputer(hub);
    computer.proceed();
    const { page, press, answer, shows, text } = await openPage(browser, hub.pageUrl);
    await press("Roll back web");
    await shows("Roll back web?", "dialog");
    await answer("Cancel");
    await press("Rebuild web");
    await page.keyboard.sendCharacter(` SHA256: ${HASH.slice(0, 32).toUpperCase()} ${HASH.slice(32)} `);
    await page.keyboard.press("Enter");
    await shows("Did the rebuild of web.");
    expect(await text(":focus")).toBe("Rebuild");
    await press("Roll back db");
    await answer("Roll back");
    await shows("Did the rollback of db.");
    expect(computer.flows).toEqual([
      { op: "rebuild", slug: "web", hash: HASH },
      { op: "rollback", slug: "db" },
    ]);
    await press("Dismiss Roll back db");
    await expect.poll(() => text(":focus")).toBe("Sandboxes");
    expect(await text("[data-part=flows]")).not.toContain("db");
  });

  test("a long output keeps its end, a failure's lines show once, and no output shows no box", async () => {
    const hub = await testHub();
    await olderComputer(hub, {
      async *flow({ op }) {
        if (op === "stop") return yield { kind: "result", message: "Stopped." };
        for (let line = 1; line <= 2100; line++) yield { kind: "line", text: `line ${line}` };
        yield { kind: "error", message: "It failed.\nline 2099\nline 2100" };
      },
    });
    const { press, shows, text } = await openPage(browser, hub.pageUrl);
    await press("Update web");
    await shows("It failed.");
    expect(await text("[data-part=flow-outcome]")).toBe("It failed.");
    expect(await text(".flow summary")).toBe("Output, the last 2000 of 2100 lines");
    expect((await text(".lines")).split("\n")).toEqual(Array.from({ length: 2000 }, (_, at) => `line ${at + 101}`));
    await press("Stop db");
    await shows("Stopped.", ".flow");
    expect(await text(".flow")).not.toContain("Output");
  });

  test("an outcome that can't be known is said to be so: the computer went offline, or the hub restarted", async () => {
    const stateDir = scratch();
    const hub = await testHub({ stateDir });
    const computer = await olderComputer(hub);
    const { page, press, shows, text } = await openPage(browser, hub.pageUrl);
    await press("Update web");
    await shows("Doing the update of web");
    computer.socket.close();
    await shows("Its outcome is not known, and it may still be running. The connection was lost.");
    await expect.poll(() => usableButtons(page)).toEqual([]);
    expect(await page.evaluate(() => document.activeElement.textContent)).toBe("Sandboxes");

    await olderComputer(hub);
    await press("Update db");
    await shows("Doing the update of db");
    // Or the page could hear of the lost connection from the closing hub.
    await page.setOfflineMode(true);
    await hub.close();
    await testHub({ stateDir, port: Number(new URL(hub.url).port) });
    await page.setOfflineMode(false);
    await shows("The hub was restarted.", ".flow");
    expect(await text(".flow")).toContain("Doing the update of db");
    await page.reload();
    await shows("Update db", ".flow");
    await shows("Its outcome is not known", ".flow");
  });

  test("a hub that hangs greys every button until it answers", async () => {
    const hub = await testHub();
    await olderComputer(hub);
    const { page, shows } = await openPage(browser, hub.pageUrl);
    await expect.poll(() => usableButtons(page)).toContain("Update web");
    const held = [];
    await page.setRequestInterception(true);
    page.on("request", (request) => held.push(request));
    await shows("The hub is not answering", "[data-part=hub-note]");
    expect(await usableButtons(page)).toEqual([]);
    await expect
      .poll(async () => (await Promise.all(held.splice(0).map((request) => request.continue())), usableButtons(page)))
      .toContain("Update web");
  });
});
