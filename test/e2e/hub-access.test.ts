import { mkdirSync, readFileSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { launchChromium, openPage } from "../support/hub-browser.js";
import { pairedHub, user } from "../support/hub-cli.js";
import { asOwner, rpc } from "../support/hub.js";
import { lacks, put } from "../support/machine.js";

const listed = async (owner) => JSON.parse(await owner.succeed("hub", "list", "--json")).computers[0];

test("hub grant and hub list name each folder line that grants nothing, and looking is not audited", async () => {
  const { owner, laptop } = await pairedHub();
  const at = (path) => join(laptop.home, path);
  for (const file of ["code/app/a", "code/file", "code/secret/a", "code/old/a", "other/a"]) put(at(file), "");
  await laptop.succeed("limit", "--folder", at("code"), "--hide", at("code/secret"));
  const lines = ["~/code", "app", "~/code/new", "~/code/file", "~/code/secret", "~/other", "~/code/old"];
  // What is hidden or outside the limit reads the same whether or not it exists.
  lines.push("~/code/secret/a", "~/code/secret/absent", "~/absent");
  const said = await owner.succeed("hub", "grant", "laptop", ...lines.flatMap((line) => ["--folder", line]));
  expect(said).toContain('"app" grants nothing: it is not a full path');
  expect(said).toContain('"~/code/new" grants nothing yet');

  const audit = () => readFileSync(at(".intentic/host/audit.jsonl"), "utf8");
  const before = audit();
  mkdirSync(at("code/new"));
  renameSync(at("code/old"), at("code/older"));
  symlinkSync(at("other"), at("code/old"));
  await expect
    .poll(async () => (await listed(owner)).folderProblems.map(({ line, reason }) => `${line} ${reason}`))
    .toEqual([
      "app relative",
      "~/code/file notFolder",
      "~/code/secret protected",
      "~/other outsideLimit",
      "~/code/old moved",
      "~/code/secret/a protected",
      "~/code/secret/absent protected",
      "~/absent outsideLimit",
    ]);
  expect(audit()).toBe(before);
});

test("the hub still follows a computer after more grants than it may have watches", async () => {
  const { owner, laptop, hub } = await pairedHub();
  const token = new URL(await owner.succeed("hub", "token", "owner")).hash.slice(1);
  for (let count = 0; count < 40; count++)
    await asOwner(hub, { action: "grant", id: "laptop", roots: `~/absent-${count}` }, token);
  await laptop.succeed("pause");
  await expect.poll(() => listed(owner)).toMatchObject({ paused: true, folders: ["~/absent-39"], folderProblems: [] });
});

test("a hub hears nothing of another link's pause, limits or approvals", async () => {
  const { owner, laptop } = await pairedHub();
  const other = user();
  const { localUrl } = await other.startHub();
  await laptop.paste(await other.succeed("hub", "pair", "laptop"));
  await expect.poll(async () => (await listed(other)).state).toBe("online");
  await laptop.succeed("limit", "--sandbox", localUrl, "--ask", "grant", "--deny", "write");
  expect(await other.succeed("hub", "grant", "laptop", "--allow", "screen")).toContain("has yet to approve");
  await laptop.succeed("pause", "--sandbox", localUrl);
  await expect.poll(() => listed(other)).toMatchObject({ paused: true, approvals: [{ tool: "setScopes" }] });
  await owner.succeed("hub", "grant", "laptop", "--allow", "write");
  expect(await listed(owner)).toMatchObject({ paused: false, limits: { deny: [] }, held: null, approvals: [] });
});

describe.skipIf(lacks("chromium"))("the real agent's card", () => {
  let browser;
  beforeAll(async () => void (browser = await launchChromium()));
  afterAll(() => browser?.close());

  async function openCard() {
    const paired = await pairedHub();
    await paired.owner.succeed("hub", "grant", "laptop", "--allow", "shell");
    return { ...paired, ...(await openPage(browser, await paired.owner.succeed("hub", "token", "owner"))) };
  }

  test("follows a limit and a pause, also one that runs out, and keeps the last known", async () => {
    const { owner, laptop, flip, shows, text } = await openCard();
    const code = join(laptop.home, "code");
    mkdirSync(code);
    await laptop.succeed("limit", "--deny", "shell", "--folder", code);
    await shows("Denied by the computer's owner");
    await shows(`In effect now: ${code}`);
    await flip("shell");
    await shows("is off. The computer has it.");
    await flip("shell");
    await shows("The computer's owner denies it, so it allows nothing.");
    await laptop.succeed("pause");
    await shows("Paused until they resume it");
    expect(await text()).not.toMatch(/Online|In effect now/);
    const { paused, limits } = JSON.parse(await laptop.succeed("status", "--json")).links[0];
    expect(await listed(owner)).toMatchObject({ paused, limits, facts: { roots: [code] }, switches: { shell: "on" } });

    await laptop.succeed("resume");
    await shows("Online");
    await laptop.succeed("pause", "--for", "6s");
    await shows("Paused until");
    await shows("Online");
    await laptop.succeed("run", "--stop");
    await shows("Set by the computer's owner, when last seen");
    await shows(`In effect when last seen: ${code}`);
  });

  test("shows a waiting command masked, and a wider grant as held until it is answered", async () => {
    const { owner, laptop, hub, flip, shows, text } = await openCard();
    await laptop.succeed("limit", "--ask", "shell", "--ask", "grant");
    const params = { name: "run_command", arguments: { command: "echo API_TOKEN=hunter2hunter2" } };
    const call = rpc(hub, { id: 1, method: "tools/call", params });
    await shows("echo API_TOKEN=", "[data-part=approvals]");
    expect(await text()).not.toContain("hunter2");
    await laptop.succeed("deny", (await listed(owner)).approvals[0].id);
    expect((await call).json.result.isError).toBe(true);

    await laptop.succeed("limit", "--confine");
    await shows("Confined to the folders by the computer's owner, who is asked first");

    await flip("write");
    await shows("Waiting for approval on the computer");
    await shows("has yet to approve the wider grant", "[data-part=note]");
    await laptop.succeed("deny", (await listed(owner)).approvals[0].id);
    await shows("Refused by the computer's owner");
    await flip("screen");
    await shows('A wider grant: "Create and change files", "See the screen"');
    await laptop.succeed("approve", (await listed(owner)).approvals[0].id);
    await shows("The computer has it.", "[data-part=note]");
    expect(await listed(owner)).toMatchObject({ held: null, approvals: [], effectiveSwitches: { write: "on" } });
  });
});
