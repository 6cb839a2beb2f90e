import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { snapProfileFor } from "../../adapters/browser/profile.js";
import { BROWSING, browsingHost, offlineChromium } from "../support/browser.js";
import { lacks, put, scratch } from "../support/machine.js";

/** Stands in for a snap, behind a wrapper like Ubuntu's: the real Chromium, unable to write to hidden home folders. */
function snap(name, home) {
  const command = put(
    join(scratch(), "snap/bin", name),
    `#!/bin/sh\nexec bwrap --dev-bind / / --ro-bind ${home}/.intentic ${home}/.intentic '${offlineChromium().INTENTIC_HOST_BROWSER}' "$@"\n`,
    { mode: 0o755 },
  );
  return {
    INTENTIC_HOST_BROWSER: put(join(scratch(), "browser"), `#!/bin/sh\nexec ${command} "$@"\n`, { mode: 0o755 }),
  };
}

it("keeps a profile where it is if a snap can open it there, and apart for each state folder", async () => {
  const profile = (home, state) =>
    snapProfileFor({ machine: { home, stateDir: join(home, state) }, log: () => undefined }, "stdio");
  const home = scratch();
  expect(await profile(home, "state/.host")).toContain(join(home, "state/.host/browsers"));
  expect(await profile(home, ".a")).not.toBe(await profile(home, ".b"));
});

describe.skipIf(lacks("chromium", "bwrap"))("a browser that is a snap", () => {
  it("browses and downloads, with a profile that no grant reaches", async () => {
    const home = scratch();
    const file = (_request, response) => response.setHeader("content-disposition", "attachment").end("a,b");
    const scopes = { ...BROWSING, write: "on", roots: `${home}/work\n${home}\n${home}/snap/chromium` };
    const host = await browsingHost(
      { "/": "<title>Up</title>", "/a.csv": file },
      { home, scopes, env: snap("chromium", home) },
    );
    expect((await host.open("/")).text).toContain("Page: Up");
    await host.open("/a.csv");
    const saved = () => readFileSync(join(host.folder, "browser-downloads/a.csv"), "utf8");
    await expect.poll(() => host.call("browser_tabs", { select: 0 }).then(saved)).toBe("a,b");

    const profiles = join(home, "snap/chromium/common/intentic-host");
    const secret = put(join(profiles, readdirSync(profiles)[0], "secret"), "SECRET");
    const beside = put(join(profiles, "../beside"), "BESIDE");
    expect((await host.call("read_file", { path: secret })).text).toContain("Intentic's own files");
    expect((await host.call("write_file", { path: secret, content: "" })).text).toContain("Intentic's own files");
    await host.setLimits({ all: { confine: true } });
    const command = `cat ${secret} ${beside}; echo x > ${secret}; mv ${home}/snap/chromium/common ${home}/work; echo ran`;
    const { text } = await host.call("run_command", { command });
    expect([/SECRET/.test(text), /BESIDE/.test(text), readFileSync(secret, "utf8")]).toEqual([false, true, "SECRET"]);
    host.grant({ ...scopes, roots: home });
    expect((await host.call("run_command", { command })).text).toMatch(/^ran$/m);
  });

  it("is named as the cause when it can't write to its profile", async () => {
    const home = scratch();
    const host = await browsingHost({}, { home, env: snap("brave", home) });
    expect((await host.open("about:blank")).text).toContain("It is a snap, and can't write to its profile folder");
  });
});
