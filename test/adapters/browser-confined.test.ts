import { existsSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { BROWSING, browsingHost, elementsIn } from "../support/browser.js";
import { lacks, put, scratch, which } from "../support/machine.js";
import { offlineChromiumScript } from "../support/offline-chromium.js";
import { realHost } from "../support/real-host.js";

const script = (body, name = "browser") => put(join(scratch(), name), `#!/bin/sh\n${body}\n`, { mode: 0o755 });

async function confined(pages, options, limits = {}) {
  const host = await browsingHost(pages, options);
  await host.setLimits({ all: { confine: true, ...limits } });
  return host;
}

const LOGIN = {
  "/login": (request, response) =>
    response.setHeader("set-cookie", `user=${request.url.split("?")[1]}; Max-Age=3600`).end("<title>In</title>"),
  "/": (request, response) => response.end(`<title>${request.headers.cookie ?? "nobody"}</title>`),
};

it("refuses the browser where there is no confinement, and starts nothing", async () => {
  const ran = join(scratch(), "ran");
  const host = realHost({ scopes: BROWSING, env: { PATH: scratch(), INTENTIC_HOST_BROWSER: script(`: > ${ran}`) } });
  await host.setLimits({ all: { confine: true } });
  expect((await host.call("browser_open", { url: "about:blank" })).text).toMatch(
    /^Refused browser_open: The browser must be confined.*install the package "bubblewrap"/,
  );
  expect(existsSync(ran)).toBe(false);
});

describe.skipIf(lacks("chromium", "bwrap"))("a confined browser", () => {
  it.each([
    ["snap", 'exec /snap/bin/chromium "$@"'],
    ["flatpak", 'exec /usr/bin/flatpak run org.chromium.Chromium "$@"'],
  ])("can't be a %s, and says what to install", async (kind, body) => {
    const host = await confined({}, { env: { INTENTIC_HOST_BROWSER: script(body) } });
    expect((await host.open("about:blank")).text).toMatch(new RegExp(`is a ${kind}, .*from a .deb`));
  });

  it("sees the allowed folder read-only, and nothing else of the owner's", async () => {
    const probe = script(
      `for act in "cat $HOME/work/a" "cat $HOME/private" "cat $HOME/work/.env" "touch $HOME/work/b" "ls $HOME/.intentic"
       do $act >/dev/null 2>&1 && printf 'yes ' >&2 || printf 'no ' >&2; done; exit 3`,
    );
    const options = { scopes: { ...BROWSING, write: "on" }, env: { INTENTIC_HOST_BROWSER: probe } };
    const host = await confined({}, options, { hide: [".env"] });
    for (const name of ["work/a", "private", "work/.env"]) put(join(host.home, name), "x");
    expect((await host.open("about:blank")).text).toMatch(/\nyes no no no no$/m);
  });

  it("does without its own sandbox only where that can't start, and says so", async () => {
    const picky = script(
      `[ "$1" = --no-sandbox ] || { echo "No usable sandbox!" >&2; exit 1; }
       ${offlineChromiumScript(which("chromium"))}`,
    );
    const host = await confined({}, { env: { INTENTIC_HOST_BROWSER: picky } });
    expect((await host.open("about:blank")).text).toMatch(/^Page: .*own sandbox can't start/s);
  });

  it("keeps its logins apart from the unconfined one's, and its profile to one browser", async () => {
    const host = await browsingHost(LOGIN);
    await host.open("/login?free");
    await host.setLimits({ all: { confine: true } });
    expect((await host.open("/")).text).toMatch(/^Page: nobody\n.*Note: The browser is confined.*without a window/s);
    await host.open("/login?held");
    const second = await confined({}, { home: host.home });
    expect((await second.open("about:blank")).text).toContain("has this link's profile open");

    await host.setLimits({ all: { confine: true, hide: ["*.key"] } });
    expect((await host.call("browser_snapshot")).text).toContain("confined more tightly");
    expect((await host.open("/")).text).toContain("Page: user=held");
    await host.setLimits({});
    expect((await host.open("/")).text).toContain("Page: user=free");
    expect(readdirSync(join(host.stateDir, "browsers"))).toHaveLength(2);
  }, 120_000);

  it("loads local files through the gate, also those hidden after its start or reached by a link", async () => {
    const host = await confined({}, {}, { hide: ["hidden.html"] });
    await host.open("about:blank");
    put(join(host.folder, "hidden.html"), "<button>SECRET</button>");
    put(join(host.folder, "inner.html"), "<button>Inner</button>");
    put(join(host.folder, "a #1.html"), "<iframe src=inner.html></iframe><iframe src=hidden.html></iframe>");
    symlinkSync(host.folder, join(host.home, "shortcut"));
    const page = await host.open(`file://${host.home}/shortcut/a%20%231.html#top`);
    expect(elementsIn(page)).toEqual(['button "Inner"']);
    expect(page.text).toMatch(/#top\n.*A local file was not loaded.*hidden by a limit/s);
    for (const path of ["/etc/passwd", "/run/browser/Default/Cookies"])
      expect((await host.open(`file://${path}`)).text).toMatch(/^Refused.*outside the allowed folders/);
  });

  it.skipIf(lacks("nsenter", "python3"))("shares a limited network with jobs, and names what it blocks", async () => {
    const offline = "'--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'";
    const env = {
      INTENTIC_HOST_BROWSER: script(`exec '${which("chromium")}' ${offline} "$@"`),
      XDG_CURRENT_DESKTOP: "GNOME",
    };
    const host = await confined({ "/": "<title>Outside</title>" }, { env }, { network: ["unused.test"] });
    put(join(host.folder, "index.html"), "<title>Dev</title><form><input name=email><input type=password></form>");
    let output = (await host.call("start_job", { name: "dev", command: "python3 -um http.server -b 127.0.0.1 0" }))
      .text;
    const port = async () => /port (\d+)/.exec((output += (await host.call("read_job", { name: "dev" })).text))?.[1];
    await expect.poll(port).toBeDefined();

    const answers = [];
    for (const url of [`http://127.0.0.1:${await port()}/`, "https://blocked.test/", "/"])
      answers.push((await host.open(url)).text);
    expect(answers[0]).toContain("Page: Dev");
    expect(answers[1]).toContain("limit --network blocked.test:443");
    expect(answers[2]).toContain("ERR_CONNECTION_REFUSED");
    expect(answers.join().match(/(?<=limit blocked )\S+/g)).toEqual(["blocked.test:443."]);

    await host.setLimits({ all: { confine: true, network: [] } });
    expect((await host.open("https://unused.test/")).text).toMatch(
      /^[^\n]*\nNote: [^\n]*blocked unused.test:443[^\n]*$/,
    );
  });
});
