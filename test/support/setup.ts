import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll } from "vitest";

fc.configureGlobal({ seed: 20261225, numRuns: 200 });

// A test that forgets to pass a home folder must still never reach the real one, or the real session.
const home = realpathSync(mkdtempSync(join(tmpdir(), "ih-home-")));
process.env.HOME = process.env.USERPROFILE = home;
for (const name of Object.keys(process.env)) {
  if (/^(XDG_|INTENTIC_|DBUS_|DOCKER_|DISPLAY$|WAYLAND_DISPLAY$|SWAYSOCK$|ZDOTDIR$|BASH_ENV$)|_proxy$/i.test(name))
    delete process.env[name];
}
// Windows and macOS need no variable to find the desktop. A test with a desktop of its own turns prompts on again.
process.env.INTENTIC_HOST_PROMPTS = "off";
// Nor the real Docker engine, whose socket needs no variable either.
process.env.DOCKER_HOST = `unix://${join(home, "absent.sock")}`;
afterAll(() => rmSync(home, { recursive: true, force: true }));
