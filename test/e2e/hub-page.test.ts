import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { launchChromium, openPage } from "../support/hub-browser.js";
import { user } from "../support/hub-cli.js";
import { enroll, rpc, scriptedComputer, textResult } from "../support/hub.js";
import { lacks, put } from "../support/machine.js";

describe.skipIf(lacks("chromium"))("the built hub's page", () => {
  let browser;
  beforeAll(async () => void (browser = await launchChromium()));
  afterAll(() => browser?.close());

  async function addLaptop() {
    const owner = user();
    const hub = await owner.startHub();
    const tab = await openPage(browser, await owner.succeed("hub", "token", "owner"));
    await tab.control("textbox", "Name of a new computer").fill("laptop");
    await tab.press("Add computer");
    await tab.shows("intentic-host setup");
    return { ...tab, hub, setupCommand: await tab.text("[data-part=command]") };
  }

  test("pairs the real agent, and a switch turns its refusal into success", async () => {
    const laptop = user();
    put(join(laptop.home, "code", "note.txt"), "from the laptop");
    const { page, hub, setupCommand, press, flip, shows, text } = await addLaptop();
    await laptop.paste(setupCommand);
    await shows("Online");
    await shows(laptop.home);

    await page.locator("summary").click();
    await press("Make a token for this computer");
    await shows("Bearer client_");
    const token = /Bearer (\S+)"/.exec(await text("[data-part=config]"))[1];
    const call = {
      id: 1,
      method: "tools/call",
      params: { name: "run_command", arguments: { command: "cat note.txt" } },
    };
    expect((await rpc(hub, call, { token })).json.result).toMatchObject({
      isError: true,
      content: [{ text: expect.stringContaining("Run commands") }],
    });

    await flip("shell");
    await page.locator("textarea").fill("~/code");
    await press("Save folders");
    await shows(`In effect now: ${join(laptop.home, "code")}`);
    expect((await rpc(hub, call, { token })).json.result.content[0].text).toMatch(/Exit code 0[^]*from the laptop/);

    await laptop.succeed("run", "--stop");
    await shows("Last seen");
  });

  test("shows a flow as it runs", async () => {
    const { hub, setupCommand, press, flip, shows } = await addLaptop();
    let proceed;
    await scriptedComputer(hub, (await enroll(hub, setupCommand.split(" ").at(-1))).json.hostToken, {
      call: () => textResult(JSON.stringify([{ slug: "web", running: true, image: "sandbox:1" }])),
      async *flow() {
        const paused = new Promise((resolve) => (proceed = resolve));
        yield { kind: "line", text: "Pulling the image" };
        await paused;
        yield { kind: "result", message: "Updated web." };
      },
    });
    await shows("Online");
    await flip("sandboxes");
    await press("Update web");
    await shows("Pulling the image", ".flow");
    proceed();
    await shows("Updated web.", ".flow");
  });
});
