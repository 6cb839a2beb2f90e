import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { connectedAgent } from "../support/agent.js";
import { NO_SWAY, NO_X11, standIns, startSway, startX11, windowsOf } from "../support/desktops.js";
import { isAlive, put, scratch } from "../support/machine.js";
import { asPng, look, paint } from "../support/pictures.js";
import { NO_BUS, startPortal } from "../support/portal.js";

const scopes = { screen: "on", control: "on", shell: "on" };
const GREEN = [0, 255, 0];

/** The middle of everything in the screenshot that has this colour, as a model would find a button. */
async function spot(agent, colour) {
  const { width, height, data } = look(await agent.call("screenshot"));
  const [first, last] = ["indexOf", "lastIndexOf"].map((find) => data[find](Buffer.from([...colour, 255])) / 4);
  return first < 0
    ? undefined
    : {
        screen: [width, height],
        at: [
          Math.round(((first % width) + (last % width)) / 2),
          Math.round((Math.floor(first / width) + Math.floor(last / width)) / 2),
        ],
      };
}

async function clickGreen(agent) {
  await expect.poll(() => spot(agent, GREEN)).toBeDefined();
  const { screen, at } = await spot(agent, GREEN);
  expect((await agent.call("computer", { action: "left_click", coordinate: at })).text).toBe(
    `Clicked at [${at.join(", ")}].\nScreen is ${screen.join("×")}`,
  );
  return { screen, at };
}

it("without a display, each tool says so and names the fix", async () => {
  const agent = await connectedAgent({ scopes });
  for (const [tool, args] of [
    ["screenshot", {}],
    ["list_windows", {}],
    ["read_window", {}],
    ["open", { target: "xterm" }],
    ["clipboard", { action: "read" }],
    ["computer", { action: "key", text: "a" }],
  ]) {
    expect(await agent.call(tool, args)).toMatchObject({
      isError: true,
      text: expect.stringMatching(/no graphical session.*log in/),
    });
  }
});

it.skipIf(process.env.E2E_BINARY)("loads no screen code until a screen tool is used", async () => {
  const loadedAfter = async (tool) => {
    const coverage = scratch();
    const { agent, call } = await connectedAgent({ scopes, env: { NODE_V8_COVERAGE: coverage } });
    await call(tool);
    agent.child.kill("SIGTERM");
    await agent.done;
    const scripts = readdirSync(coverage).flatMap(
      (name) => JSON.parse(readFileSync(join(coverage, name), "utf8")).result,
    );
    const code = scripts
      .filter(({ url }) => url.startsWith("file:"))
      .map(({ url }) => readFileSync(new URL(url), "utf8"))
      .join();
    return ["MIT-MAGIC-COOKIE", "IHDR", "user32", "portal.Screenshot", "screencapture", "org.a11y"].filter((mark) =>
      code.includes(mark),
    );
  };
  expect([await loadedAfter("describe"), await loadedAfter("screenshot")]).toEqual([[], ["MIT-MAGIC-COOKIE", "IHDR"]]);
});

describe.skipIf(NO_X11)("on X11", () => {
  it("scales a 3840×2160 display, and a click lands where the image showed it", async () => {
    const x11 = await startX11({ size: "3840x2160" });
    const agent = await connectedAgent({ scopes, env: x11.env });
    const typed = await x11.terminal("target", { colour: "00ff00", place: "+3300+1700" });
    await x11.terminal("other", { colour: "0000ff" });
    const { screen, at } = await clickGreen(agent);
    expect(screen).toEqual([1429, 804]);
    const [x, y] = x11.run("xdotool", "getmouselocation").match(/\d+/g).map(Number);
    expect([Math.floor(((x + 0.5) * 1429) / 3840), Math.floor(((y + 0.5) * 804) / 2160)]).toEqual(at);

    await agent.call("computer", { action: "type", text: "pässwörd €\n", screenshot: false });
    await expect.poll(typed).toBe("pässwörd €\n");
    const { target } = await windowsOf(agent);
    expect(target).toMatchObject({ app: "XTerm", focused: true });
    const crop = look(await agent.call("screenshot", { window: target.id }));
    expect([Math.round(crop.width / target.width), crop.at(crop.width - 5, crop.height - 5)]).toEqual([3, GREEN]);
    expect(agent.read("audit.jsonl") + agent.read("host.log")).not.toContain("sswörd");
  });

  it("a pause ends typing in progress", async () => {
    const x11 = await startX11();
    const agent = await connectedAgent({ scopes, env: x11.env });
    const typed = await x11.terminal("target");
    await expect.poll(async () => (await windowsOf(agent)).target?.focused).toBe(true);
    const typing = agent.call("computer", { action: "type", text: "Ab".repeat(10_000) });
    await expect.poll(typed).not.toBe("");
    await agent.cli("pause");
    const [, count] = /stopped after (\d+) of 20000 characters.*paused/.exec((await typing).text);
    // A shift that stayed down would make this a capital.
    x11.run("xdotool", "key", "52");
    await expect.poll(typed).toBe(`${"Ab".repeat(10_000).slice(0, Number(count))}z`);
  });

  it("finds a display that appears after it started; what it opened and copied outlives it", async () => {
    const runtime = scratch();
    const bin = standIns({
      systemctl: `cat ${runtime}/manager`,
      "my-app": `echo $$ > ${runtime}/pid; exec xterm -T mine -e cat`,
    });
    const agent = await connectedAgent({
      scopes,
      env: { XDG_RUNTIME_DIR: runtime, PATH: `${bin}:${process.env.PATH}` },
    });
    expect((await agent.call("describe")).text).toContain("Graphical session: none");
    const x11 = await startX11();
    put(join(runtime, "manager"), `DISPLAY=${x11.env.DISPLAY}\nXAUTHORITY=${x11.env.XAUTHORITY}\n`);
    expect((await agent.call("describe")).text).toContain("Graphical session: X11");

    expect((await agent.call("open", { target: "my-app" })).text).toContain("Started");
    await expect.poll(() => windowsOf(agent)).toHaveProperty("mine");
    await agent.call("clipboard", { action: "write", text: "kept €" });
    agent.agent.child.kill("SIGTERM");
    await agent.agent.done;
    await agent.run();
    expect([
      isAlive(Number(readFileSync(join(runtime, "pid"), "utf8"))),
      x11.run("xclip", "-o", "-selection", "clipboard"),
    ]).toEqual([true, "kept €"]);
  });
});

describe.skipIf(NO_SWAY)("on sway", () => {
  it("clicks and types on a scaled monitor left of the primary", async () => {
    const sway = await startSway({
      monitors: 2,
      config:
        "output HEADLESS-1 resolution 1280x800 position 0 0\noutput HEADLESS-2 resolution 1600x1200 scale 2 position -800 100",
    });
    const agent = await connectedAgent({ scopes, env: sway.env });
    const open = async (output, title, options) => {
      sway.run("swaymsg", "focus", "output", output);
      const typed = await sway.terminal(title, options);
      await expect.poll(() => windowsOf(agent)).toHaveProperty(title);
      return typed;
    };
    const typed = await open("HEADLESS-2", "left", { colour: "00ff00" });
    await open("HEADLESS-1", "right", { colour: "0000ff" });
    const displays = await Promise.all([1, 2].map((display) => agent.call("screenshot", { display })));
    expect(displays.map((shot) => look(shot).at(300, 300))).toEqual([GREEN, [0, 0, 255]]);
    const { screen, at } = await clickGreen(agent);
    const { left } = await windowsOf(agent);
    expect([screen, left.focused, left.x, left.y, Math.abs(left.middle[0] - at[0]) < 20]).toEqual([
      [1568, 603],
      true,
      0,
      75,
      true,
    ]);
    await agent.call("computer", { action: "type", text: "Grüße 日本\n", screenshot: false });
    await expect.poll(typed).toBe("Grüße 日本\n");
  });
});

it.skipIf(NO_X11)("a newer sandbox's model picks a display, zooms in, and clicks in that frame", async () => {
  const x11 = await startX11({ manager: false });
  const { call } = await connectedAgent({ scopes: { ...scopes, destructive: "off" }, env: x11.env });
  expect((await call("screenshot", { display: 1 })).text).toMatch(/^Screen is 1280×800 \(frame "/);
  expect((await call("screenshot", { display: 2 })).text).toContain("this computer has 1,");
  const [, frame] = /frame "(.+?)"/.exec((await call("screenshot", { region: [600, 300, 200, 100] })).text);
  await call("device", { action: "left_click", coordinate: [10, 20], frame, screenshot: false });
  expect(x11.run("xdotool", "getmouselocation")).toMatch(/^x:610 y:320 /);
});

it.skipIf(NO_BUS)("captures through the desktop portal, and removes the portal's file", async () => {
  const portal = await startPortal(asPng(paint(2000, 100, () => GREEN)));
  const agent = await connectedAgent({ scopes, env: { ...portal.env, WAYLAND_DISPLAY: "none", PATH: standIns({}) } });
  const shot = await agent.call("screenshot");
  expect([shot.text, look(shot).at(5, 5), readdirSync(portal.pictures)]).toEqual(["Screen is 1568×78", GREEN, []]);
});

it("scales a photo, which takes a worker thread", async () => {
  const agent = await connectedAgent({ scopes });
  const { encode } = await import("jpeg-js");
  const photo = put(
    join(agent.folder, "photo.jpg"),
    encode(
      paint(2000, 100, () => [200, 200, 200]),
      90,
    ).data,
  );
  expect(look(await agent.call("read_file", { path: photo }))).toMatchObject({ width: 1568, height: 78 });
});
