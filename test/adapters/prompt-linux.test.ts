import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import dbus from "@homebridge/dbus-native";
import { describe, expect, onTestFinished, test } from "vitest";
import { assemble } from "../../cli/container.js";
import { NO_X11, standIns, startX11 } from "../support/desktops.js";
import { lacks, put, scratch, which } from "../support/machine.js";
import { NO_BUS, startBus } from "../support/portal.js";
import { realHost } from "../support/real-host.js";

const NAME = "org.freedesktop.Notifications";
const PATH = "/org/freedesktop/Notifications";
const TRICKY = String.raw`--help <b>a_b</b> &amp; \n \074 %s é✓`;
const LONG = Array.from({ length: 150 }, (_, line) => `${line} ${TRICKY} ${"✓".repeat(15)}`).join("\n");

const promptIn = (env) => assemble(realHost({ env }).machine).prompt();

/** A private display and bus. The agent finds only these programs. */
async function desktopWith(...programs) {
  const [x11, bus, bin] = [await startX11(), await startBus(), scratch()];
  for (const program of programs) symlinkSync(which(program), join(bin, program));
  const env = { ...x11.env, ...bus, PATH: bin, INTENTIC_HOST_PROMPTS: "on", LC_ALL: "C" };
  const withBus = (...command) => [`DBUS_SESSION_BUS_ADDRESS=${bus.DBUS_SESSION_BUS_ADDRESS}`, ...command];
  const attempt = (...command) => {
    try {
      return x11.run("env", ...withBus(...command)).trim();
    } catch {
      return "";
    }
  };
  const prompt = await promptIn(env);
  return {
    env,
    prompt,
    run: attempt,
    start: (...command) => x11.start("env", withBus(...command)),
    ask(body = "git push") {
      const asking = new AbortController();
      return { answer: prompt.ask({ title: "Run?", body, signal: asking.signal }), withdraw: () => asking.abort() };
    },
    dialog: () => attempt("xdotool", "search", "--onlyvisible", "--name", "intentic-host asks"),
    async focused() {
      await expect.poll(() => attempt("xdotool", "getactivewindow", "getwindowname")).toContain("intentic-host asks");
    },
    connect() {
      const client = dbus.createClient({ busAddress: bus.DBUS_SESSION_BUS_ADDRESS });
      client.connection.on("error", () => undefined);
      onTestFinished(() => client.connection.stream.destroy());
      return client;
    },
  };
}

async function withDunst(...programs) {
  const desktop = await desktopWith(...programs);
  const choice = put(join(scratch(), "choice"), "");
  const picker = join(standIns({ picker: `grep -F -f ${choice}` }), "picker");
  const settings = `[global]\ndmenu=${picker}\nmarkup=full\norigin=top-left\noffset=0x0\nmouse_left_click=do_action\n`;
  const dunst = desktop.start("dunst", "-config", put(join(scratch(), "dunstrc"), settings));
  const displayed = () => desktop.run("dunstctl", "count", "displayed");
  await expect.poll(displayed).toBe("0");
  return {
    ...desktop,
    dunst,
    shows: (count) => expect.poll(displayed).toBe(String(count)),
    choose(label) {
      put(choice, label);
      desktop.run("dunstctl", "context");
    },
    last: () => JSON.parse(desktop.run("dunstctl", "history")).data[0][0],
  };
}

describe.skipIf(NO_X11 || NO_BUS || lacks("dunst", "dunstctl", "zenity"))("with dunst", () => {
  test("each action answers, a dismissal does not, and markup stays text", async () => {
    const desktop = await withDunst("zenity");
    expect(await desktop.prompt.problem()).toBeUndefined();
    for (const label of ["Allow", "Deny"]) {
      const { answer } = desktop.ask();
      await desktop.shows(1);
      desktop.choose(label);
      expect(await answer).toBe(label.toLowerCase());
      await desktop.shows(0);
    }
    const { answer } = desktop.ask("echo <b>hi</b> &lt;");
    await desktop.shows(1);
    desktop.run("dunstctl", "close");
    expect(await answer).toBe("none");
    expect(desktop.last().message.data).toContain("Run?\necho &lt;b&gt;hi&lt;/b&gt; &amp;lt;");
  });

  test("a click on the body, or another program's signal, is no yes", async () => {
    const desktop = await withDunst();
    const { answer } = desktop.ask();
    await desktop.shows(1);
    desktop.run("xdotool", "mousemove", "60", "20", "click", "1");
    const other = desktop.connect();
    const names = () => new Promise((done) => other.listNames((_error, all) => done(all)));
    for (const destination of (await names()).filter((name) => name.startsWith(":")))
      for (let id = 0; id < 10; id++) {
        const signal = { path: PATH, interface: NAME, member: "ActionInvoked", signature: "us", body: [id, "allow"] };
        other.connection.message({ ...signal, type: 4, serial: other.serial++, destination });
      }
    // Once the bus has answered this, it has passed on the signals.
    await names();
    desktop.choose("Deny");
    expect(await answer).toBe("deny");
  });

  test("two questions get their own answers, and a server that dies gives none", async () => {
    const desktop = await withDunst();
    const [first, second] = [desktop.ask("one"), desktop.ask("two")];
    await desktop.shows(2);
    first.withdraw();
    await desktop.shows(1);
    desktop.choose("Allow");
    expect([await first.answer, await second.answer]).toEqual(["none", "allow"]);
    const { answer } = desktop.ask();
    await desktop.shows(1);
    desktop.dunst.kill("SIGKILL");
    expect(await answer).toBe("none");
  });

  test("a text that it would cut goes whole to zenity", async () => {
    const desktop = await withDunst("zenity");
    const { answer, withdraw } = desktop.ask(`${LONG}\n${"x".repeat(81)}`);
    await desktop.focused();
    const copied = () => {
      desktop.run("xdotool", "key", "ctrl+a", "ctrl+c");
      return desktop.run("xclip", "-o", "-selection", "clipboard");
    };
    await expect.poll(copied).toBe(`Run?\n${LONG}\n${"x".repeat(80)}↩\nx`);
    await desktop.shows(0);
    withdraw();
    expect(await answer).toBe("none");
    await expect.poll(desktop.dialog).toBe("");
  });

  test("with no dialog program, a text that it would cut is only announced", async () => {
    const desktop = await withDunst();
    expect(await desktop.prompt.problem()).toMatch(/short enough.*zenity/);
    const { answer } = desktop.ask(LONG);
    await desktop.shows(1);
    desktop.choose("Allow");
    desktop.run("dunstctl", "close");
    expect(await answer).toBe("none");
    expect(desktop.last().body.data).toContain("intentic-host approvals");
  });
});

for (const [program, allow] of [
  ["zenity", ["shift+Tab", "space"]],
  ["kdialog", ["Down", "Return"]],
] as const) {
  test.skipIf(NO_X11 || NO_BUS || lacks(program))(`${program} allows only when Allow is chosen`, async () => {
    const desktop = await desktopWith(program);
    for (const [keys, expected] of [
      [["a", "space", "Return"], "deny"],
      [["Escape"], "none"],
      [allow, "allow"],
    ] as const) {
      const { answer } = desktop.ask(`${TRICKY}\n${"x".repeat(200)}END`);
      await desktop.focused();
      desktop.run("xdotool", "key", ...keys);
      expect(await answer).toBe(expected);
      await expect.poll(desktop.dialog).toBe("");
    }
  });
}

test.skipIf(NO_X11 || NO_BUS || lacks("zenity"))("a server without actions gives way to the dialog", async () => {
  const desktop = await desktopWith("zenity");
  const server = desktop.connect();
  server.exportInterface({ GetCapabilities: () => ["body"], GetServerInformation: () => ["a", "b", "1", "1"] }, PATH, {
    name: NAME,
    methods: { GetCapabilities: ["", "as"], GetServerInformation: ["", "ssss"] },
  });
  await new Promise((resolve) => server.requestName(NAME, 0, resolve));
  const { answer } = desktop.ask();
  await desktop.focused();
  desktop.run("xdotool", "key", "Return");
  expect(await answer).toBe("deny");
});

describe.skipIf(process.platform !== "linux")("finding the desktop", () => {
  const question = { title: "Run?", body: "ls", signal: new AbortController().signal };

  test.skipIf(NO_X11 || NO_BUS || lacks("dunst"))("a service learns of it from the user manager", async () => {
    const desktop = await withDunst();
    const variables = Object.entries(desktop.env).map(([name, value]) => `${name}=${String(value)}`);
    const manager = standIns({ systemctl: `echo '${variables.join("\n")}'` });
    const env = { PATH: manager, XDG_RUNTIME_DIR: scratch(), INTENTIC_HOST_PROMPTS: "on" };
    const answer = (await promptIn(env)).ask(question);
    await desktop.shows(1);
    desktop.choose("Allow");
    expect(await answer).toBe("allow");
  });

  test("without one there is no answer, and a reason", async () => {
    const shown = join(scratch(), "shown");
    const env = { PATH: standIns({ zenity: `touch ${shown}` }), INTENTIC_HOST_PROMPTS: "on" };
    const prompt = await promptIn(env);
    expect([await prompt.ask(question), existsSync(shown)]).toEqual(["none", false]);
    expect(await prompt.problem()).toContain("no graphical session");
  });
});
