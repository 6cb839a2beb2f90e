import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { startEngine } from "../support/engine.js";
import { scriptIc, WEB, WEB_TUNNEL } from "../support/fleet.js";
import { launchChromium, openPage, usableButtons } from "../support/hub-browser.js";
import { pairedHub } from "../support/hub-cli.js";
import { send } from "../support/hub.js";
import { lacks } from "../support/machine.js";

describe.skipIf(lacks("chromium", "docker"))("the built agent's sandboxes on the hub's page", () => {
  let browser;
  beforeAll(async () => void (browser = await launchChromium()));
  afterAll(() => browser?.close());

  async function setUp(script = String.raw`printf '\033[1mPulling the image\033[0m\n'; pause; echo Swapped`) {
    const engine = await startEngine();
    for (const name of [WEB, WEB_TUNNEL]) engine.add(name);
    vi.stubEnv("DOCKER_HOST", engine.env.DOCKER_HOST);
    const paired = await pairedHub();
    const { owner, laptop } = paired;
    await owner.succeed("hub", "grant", "laptop", "--allow", "sandboxes");
    const audited = (tool) =>
      readFileSync(join(laptop.home, ".intentic/host/audit.jsonl"), "utf8")
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line))
        .filter((entry) => entry.tool === tool);
    const tab = await openPage(browser, await owner.succeed("hub", "token", "owner"));
    return { ...paired, ...tab, engine, audited, ic: scriptIc(laptop.home, script) };
  }

  test("an update outlives a reload and a restart of the hub, and then the sandbox is stopped", async () => {
    const { page, press, shows, text, ic, engine, hub, owner } = await setUp();
    await press("Update web");
    await shows("Pulling the image", ".flow");
    await page.reload();
    await shows("Pulling the image", ".flow");
    await shows("Running…", ".flow");

    hub.child.kill("SIGKILL");
    await hub.finished;
    await expect.poll(() => usableButtons(page)).toEqual([]);
    await owner.startHub(new URL(hub.localUrl).port);
    await page.reload();
    await shows("Running…", ".flow");
    ic.proceed();
    await shows('Updated sandbox "web".', ".flow");
    expect(await text(".lines")).toBe("Pulling the image\nSwapped");

    await expect.poll(() => usableButtons(page)).toContain("Stop web");
    await press("Stop web");
    await shows('Stopped sandbox "web".', ".flow");
    expect([ic.calls(), engine.actions]).toEqual([["sandbox update web"], [`stop ${WEB_TUNNEL}`, `stop ${WEB}`]]);
  });

  test("a dismissed change stays away after a restart of the hub", async () => {
    const { page, press, shows, hub, owner } = await setUp();
    await press("Stop web");
    await press("Dismiss Stop web");
    await page.waitForSelector(".flow", { hidden: true });
    await shows("Live", "[data-part=fleet]");
    expect(await page.$(".flow")).toBeNull();
    hub.child.kill("SIGKILL");
    await hub.finished;
    await owner.startHub(new URL(hub.localUrl).port);
    await page.reload();
    await shows("Live", "[data-part=fleet]");
    expect(await page.$(".flow")).toBeNull();
  });

  test("a model's update shows, and so does its failure while the agent was stopped", async () => {
    const { shows, text, ic, hub, laptop } = await setUp("echo Pulling; pause; echo 'No space left' >&2; exit 3");
    const params = { name: "swap_sandbox", arguments: { op: "update", slug: "web" } };
    const body = { jsonrpc: "2.0", id: 1, method: "tools/call", params };
    const called = send(hub.mcpUrl, { token: hub.bridgeToken, body });
    await shows("Pulling", ".flow");
    await shows("by an MCP client", ".flow");
    await laptop.succeed("run", "--stop");
    await called;
    await shows("Its outcome is not known", ".flow");
    ic.proceed();
    await laptop.succeed("run");
    await shows("ic exited with code 3.", ".flow");
    expect((await text(".flow")).match(/No space left|last lines/g)).toEqual(["No space left"]);
  });

  test("a pause hides an update's outcome only while it lasts, and greys every button", async () => {
    const { page, press, shows, ic, laptop } = await setUp();
    await press("Update web");
    await shows("Pulling the image", ".flow");
    await laptop.succeed("pause");
    await shows("may still be running", ".flow");
    await shows("owner has paused it", "[data-part=fleet]");
    expect(await usableButtons(page)).toEqual([]);
    ic.proceed();
    await laptop.succeed("resume");
    await shows('Updated sandbox "web".', ".flow");
    await laptop.succeed("limit", "--deny", "sandboxRemove");
    await shows("owner has denied “Remove sandboxes from this computer”", "[data-part=fleet]");
  });

  test("the list follows changes made elsewhere, on one audit line", async () => {
    const { page, shows, text, engine, audited } = await setUp();
    await shows("Live", "[data-part=fleet]");
    await page.focus("[aria-label='Restart web']");
    engine.add("intentic-sandbox-db");
    engine.add("intentic-sandbox-db.previous", { running: false });
    for (const name of [WEB, WEB_TUNNEL]) engine.containers.delete(name);
    await shows("An update was interrupted, and the old container is kept. Update restores it.", ".sandboxes");
    expect(await text(".sandboxes")).not.toContain("web");
    expect(await text(":focus")).toBe("Sandboxes");
    expect(await usableButtons(page)).toEqual(["Stop db", "Restart db", "Logs db", "Prepare db", "Update db"]);
    expect([audited("reportFleet").length, audited("list_sandboxes").length]).toEqual([1, 0]);
  });

  test("an owner who is asked about sandboxes is asked only when Refresh is pressed", async () => {
    const { press, shows, text, engine, laptop } = await setUp();
    await shows("Live", "[data-part=fleet]");
    await laptop.succeed("limit", "--ask", "sandboxes");
    await shows("Refresh asks them.");
    const waiting = async () => JSON.parse(await laptop.succeed("status", "--json")).approvals.waiting;
    expect(await waiting()).toEqual([]);
    engine.add("intentic-sandbox-db");
    await press("Refresh");
    await expect.poll(waiting).toMatchObject([{ tool: "list_sandboxes" }]);
    expect(await text(".sandboxes")).not.toContain("db Running");
    await laptop.succeed("approve", (await waiting())[0].id);
    await shows("db Running", ".sandboxes");
    await press("Stop db");
    await shows("Waiting for the computer's owner", ".flow");
    await laptop.succeed("deny", (await waiting())[0].id, "--reason", "Not today");
    await shows("Not today", ".flow");
  });
});
