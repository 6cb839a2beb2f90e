import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { describe, expect, it } from "vitest";
import { findBrowser } from "../../adapters/browser/find-browser.js";
import { browserArguments } from "../../adapters/browser/launch.js";
import { pipeTransport, TOO_LARGE } from "../../adapters/browser/pipe.js";
import { profileFor } from "../../adapters/browser/profile.js";
import { BROWSING, browserProcesses, browsingHost, elementsIn } from "../support/browser.js";
import { lacks, put, scratch } from "../support/machine.js";
import { realHost } from "../support/real-host.js";

describe("finding and starting a browser", () => {
  it.each([
    ["win32", { "PROGRAMFILES(X86)": "C:\\PF" }, "C:\\PF\\Microsoft\\Edge\\Application\\msedge.exe"],
    ["win32", { Intentic_Host_Browser: ' "D:\\My Apps\\chrome" ' }, "D:\\My Apps\\chrome.exe"],
    ["darwin", {}, "/me/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"],
    ["linux", { PATH: ".:/opt/bin" }, "/opt/bin/chromium"],
    ["linux", { PATH: "/opt/bin", INTENTIC_HOST_BROWSER: "brave" }, "/opt/bin/brave"],
  ])("finds it on %s with %j", (platform, env, path) => {
    expect(findBrowser({ platform, env, home: "/me" }, (candidate) => candidate === path)).toBe(path);
  });

  it("says what to do when there is none, and never swaps the named one for another", async () => {
    expect(findBrowser({ platform: "linux", env: {}, home: "/me" }, () => false).message).toMatch(
      /install one, or set INTENTIC_HOST_BROWSER/,
    );
    const open = (browser) =>
      realHost({ scopes: BROWSING, env: { INTENTIC_HOST_BROWSER: browser } }).call("browser_open", {
        url: "about:blank",
      });
    expect((await open("/no/such")).text).toContain('names "/no/such", which is not a program');
    expect(
      (await open(put(join(scratch(), "broken"), "#!/bin/sh\necho libnss3 is missing >&2; exit 127", { mode: 0o755 })))
        .text,
    ).toMatch(/did not start: it exited with code 127.*\nlibnss3 is missing$/);
  });

  it("keeps the browser's sandbox for everyone but root", () => {
    expect(
      [true, false].map((root) => browserArguments("/p", { headless: false, root }).includes("--no-sandbox")),
    ).toEqual([true, false]);
  });

  it("gives the stock profile to the first link alone, for good", async () => {
    const stateDir = scratch();
    const stock = join(stateDir, "browser");
    const link = (...urls) =>
      put(
        join(stateDir, "config.json"),
        JSON.stringify({ links: urls.map((sandboxUrl) => ({ sandboxUrl, id: "pc", token: "t" })) }),
      );
    const profile = (name) => profileFor({ machine: { stateDir }, log: () => undefined }, name);
    mkdirSync(stock);
    link("https://a.test", "https://b.test");
    expect(
      new Set([await profile("stdio"), await profile("https://b.test"), await profile("https://b-test"), stock]).size,
    ).toBe(4);
    expect(await profile("https://a.test")).toBe(stock);
    link("https://c.test", "https://a.test");
    expect([await profile("https://c.test"), await profile("https://a.test")].map((path) => path === stock)).toEqual([
      false,
      true,
    ]);
  });

  it("reads messages however they are split, and fails only the command whose answer is too long", async () => {
    const [fromBrowser, received] = [new PassThrough(), []];
    pipeTransport(new PassThrough(), fromBrowser, 300).onmessage = (message) => received.push(JSON.parse(message));
    const sent = [
      { id: 1, result: "€" },
      { id: 2, result: "x".repeat(900), sessionId: "AB" },
      { method: "x".repeat(900) },
      { id: 3 },
    ];
    for (const byte of Buffer.from(sent.map((message) => `${JSON.stringify(message)}\0`).join("")))
      fromBrowser.write(Buffer.of(byte));
    await expect
      .poll(() => received)
      .toEqual([sent[0], { id: 2, sessionId: "AB", error: { message: TOO_LARGE } }, sent[3]]);
  });
});

describe.skipIf(lacks("chromium"))("a running Chromium", () => {
  it("loads no local file past the gate, whichever way a page asks", async () => {
    const host = await browsingHost();
    for (const path of ["outside.html", "work/hidden.html"])
      put(join(host.home, path), "<title>SECRET</title><button>SECRET</button>");
    put(join(host.home, "outside.js"), "document.write('SECRET')");
    put(join(host.folder, "inner.html"), "<button>Inner</button>");
    symlinkSync("../outside.html", join(host.folder, "link.html"));
    await host.setLimits({ all: { hide: ["hidden.html"] } });
    const frames = ["inner.html", "../outside.html", "link.html", "hidden.html", "./"]
      .map((src) => `<iframe src=${src}></iframe>`)
      .join("");
    const index = put(
      join(host.folder, "my page.html"),
      `<script src=../outside.js></script>${frames}<object data=../outside.html></object>
      <a href=../outside.html>Same</a> <a href=../outside.html target=_blank>New</a> <a href="view-source:file://${host.home}/outside.html">Source</a>`,
    );

    expect((await host.open(`file://${host.home}/outside.html`)).text).toMatch(
      /^Refused browser_open: .*outside the allowed folders/,
    );
    expect(browserProcesses(host.stateDir)).toEqual([]);
    const page = await host.open(`file://${index}`);
    expect(elementsIn(page)).toEqual(['button "Inner"', 'link "Same"', 'link "New"', 'link "Source"']);
    expect(page.text).toMatch(/Note: A local file was not loaded.*hidden by a limit/);
    const seen = [page.text, await host.read(), (await host.click(page, 'link "Source"')).text];
    for (const link of ['link "New"', 'link "Same"']) {
      expect((await host.click(page, link)).text).toMatch(
        /Note: A local file was not loaded.*outside the allowed folders/,
      );
      seen.push(
        await host.read(),
        (await host.call("browser_tabs")).text,
        (await host.call("browser_tabs", { select: 0 })).text,
      );
    }
    expect(seen.join()).not.toContain("SECRET");
    expect(await host.open(`file://${host.folder}/`)).toMatchObject({
      isError: true,
      text: expect.stringContaining("Use list_dir"),
    });
  });

  it("refuses a profile that is in use, and starts again after a crash", async () => {
    const host = await browsingHost({ "/": "<title>Up</title>ok" });
    await host.open("/");
    const second = await browsingHost({}, { home: host.home });
    expect((await second.open("about:blank")).text).toContain("has this link's profile open");

    process.kill(browserProcesses(host.stateDir).find(({ command }) => !command.includes("--type=")).pid, "SIGKILL");
    await expect.poll(async () => (await host.call("browser_snapshot")).text).toContain("or it crashed");
    expect((await host.open("/")).text).toContain("Page: Up");
  });
});
