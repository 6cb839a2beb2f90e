import { once } from "node:events";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { createAtSpi } from "../../adapters/desktop/atspi/accessibility.js";
import { HEADING } from "../../adapters/prompt/prompter.js";
import { background, NO_X11, startX11 } from "../support/desktops.js";
import { GTK_PROGRAMS, refOf, startSessionBus } from "../support/gtk.js";
import { lacks, scratch } from "../support/machine.js";
import { startBus } from "../support/portal.js";
import { realHost } from "../support/real-host.js";

const scopes = { screen: "on", control: "on" };
const click = (listing, words) => ({ action: "left_click", ref: refOf(listing, words) });

/** Without `pointer`, the agent sees a Wayland desktop that offers it only the session bus, as GNOME does. */
async function setUp({ pointer = true } = {}) {
  const x11 = await startX11();
  const { env, stop } = await startSessionBus(x11.env, scratch());
  onTestFinished(stop);
  const display = pointer ? x11.env : { WAYLAND_DISPLAY: "none", XDG_RUNTIME_DIR: scratch() };
  const host = realHost({ scopes, env: { ...display, DBUS_SESSION_BUS_ADDRESS: env.DBUS_SESSION_BUS_ADDRESS } });
  const read = async (args) => (await host.call("read_window", args)).text;
  async function shown(window, expected) {
    let listing = "";
    await expect.poll(async () => (listing = await read({ window }))).toMatch(expected);
    return listing;
  }
  const start = (file, ...args) => background(file, args, { env, stdio: ["ignore", "pipe", "ignore"] });
  const act = (args) => host.call("computer", { screenshot: false, ...args });
  return { x11, host, read, shown, start, act };
}

const printed = async (child) => String((await once(child.stdout, "data"))[0]);

describe.skipIf(NO_X11 || lacks(...GTK_PROGRAMS))("real GTK programs", () => {
  it("does a sum by ref, and follows a menu into a modal dialog", async () => {
    const { shown, start, act } = await setUp();
    start("galculator");
    const keys = await shown("galculator", /focused[^]*button "7"\n.*button "8"/);
    const sum = await act({ actions: ["7", "*", "6", "="].map((key) => click(keys, `button "${key}"`)) });
    expect(sum.isError, sum.text).toBeUndefined();
    await shown("galculator", /textbox "" = "42"/);
    await act(click(keys, 'menu "Help"'));
    await act(click(await shown("galculator", /menuitem "About"/), 'menuitem "About"'));
    await shown("About galculator", /button "Close"/);
  });

  it("fills and sends a form without a pointer, masks the password, and refuses the refs afterwards", async () => {
    const { shown, start, act } = await setUp({ pointer: false });
    const sent = printed(start("zenity", "--forms", "--title=Form", "--add-entry=Name", "--add-password=Pin"));
    const form = await shown("Form", /text "Name"\n.*textbox.*\n.*text "Pin"\n.*password/);
    const fill = (words, text) => ({ action: "type", ref: refOf(form, words), text });
    await act({ actions: [fill("textbox", "Zoë 日本"), fill("password", "hunter2")] });
    expect(await shown("Form", /= "Zoë 日本"[^]*password "" = "••••"/)).not.toContain("hunter2");
    expect((await act(fill('text "Name"', "x"))).text).toContain("can't be set");
    expect((await act({ ...click(form, 'button "OK"'), action: "right_click" })).text).toContain("can't reach");
    await act(click(form, 'button "OK"'));
    expect(await sent).toBe("Zoë 日本|hunter2\n");
    await expect.poll(async () => (await act(click(form, 'button "OK"'))).text).toContain("stale");
  });

  it("cuts a huge list, and picks a row that is scrolled out of sight", async () => {
    const { shown, start, act } = await setUp();
    const rows = Array.from({ length: 3000 }, (_, at) => `row${at}`);
    const picked = printed(start("zenity", "--list", "--title=List", "--column=Rows", ...rows));
    const list = await shown("List", /row150[^]*button "OK"[^]*Cut: a long list/);
    const answer = await act({ actions: [click(list, 'cell "row150"'), click(list, 'button "OK"')] });
    expect(answer.isError, answer.text).toBeUndefined();
    expect(await picked).toBe("row150\n");
  });

  it("gives up on a hung app and still reads the others, but never our own question or an app with no tree", async () => {
    const { x11, host, shown, start, read } = await setUp();
    const hung = start("zenity", "--entry", "--title=Hung");
    start("zenity", "--entry", "--title=Well");
    start("zenity", "--text-info", `--title=${HEADING}`, "--extra-button=Allow");
    await x11.terminal("Plain");
    await shown(HEADING, /^That window holds a question/);
    await shown("Plain", /no accessibility tree.*screenshot/);
    await shown("Hung", /button "OK"/);
    const impatient = createAtSpi({ machine: host.ports.machine, runner: host.runner }, 300);
    const { signal } = new AbortController();
    const port = await host.ports.accessibility();
    const id = await vi.waitUntil(
      async () => (await port.windows(undefined, signal)).windows.find(({ title }) => title === "Hung")?.id,
      30_000,
    );
    hung.kill("SIGSTOP");
    try {
      await expect(impatient.read(undefined, id, signal)).rejects.toThrow(/did not answer within 0.3 s/);
      const [stuck] = await Promise.all([read({ window: "Hung" }), shown("Well", /button "OK"/)]);
      expect(stuck).toMatch(/does not answer.*screenshot/);
    } finally {
      hung.kill("SIGCONT");
    }
  });

  it("names the fix on a desktop without the accessibility bus", async () => {
    const host = realHost({ scopes, env: { WAYLAND_DISPLAY: "none", ...(await startBus()) } });
    expect((await host.call("read_window")).text).toMatch(/can't be reached.*screenshot.*at-spi2-core/);
  });
});
