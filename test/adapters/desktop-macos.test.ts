import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { createMacDesktop, createMacScreen } from "../../adapters/desktop/macos/desktop.js";
import { standIns } from "../support/desktops.js";
import { put, scratch } from "../support/machine.js";
import { asPng, look, paint } from "../support/pictures.js";
import { realHost } from "../support/real-host.js";

/** The macOS adapters, with shell scripts in place of the system's programs. */
function onStandIns(scripts) {
  const { machine, runner } = realHost({ env: { PATH: standIns(scripts) } });
  const ports = {
    screen: async () => createMacScreen({ machine, runner }),
    desktop: async () => createMacDesktop({ machine, runner }),
  };
  return realHost({ scopes: { screen: "on", control: "on", shell: "on" }, ports });
}

it("captures, copies and opens", async () => {
  const folder = scratch();
  put(join(folder, "picture"), asPng(paint(4, 4, () => [1, 2, 3])));
  const host = onStandIns({
    screencapture: `cp ${folder}/picture "$5"`,
    pbcopy: `cat > ${folder}/clipboard`,
    pbpaste: `cat ${folder}/clipboard`,
    open: `[ "$2" = Nope ] && { echo "Unable to find application named 'Nope'" >&2; exit 1; }; printf '[%s]' "$@" >> ${folder}/opened`,
  });
  expect(look(await host.call("screenshot")).at(0, 0)).toEqual([1, 2, 3]);
  await host.call("clipboard", { action: "write", text: "€" });
  expect((await host.call("clipboard", { action: "read" })).text).toBe("€");
  for (const target of ["Activity Monitor", "https://example.test"]) await host.call("open", { target });
  expect(readFileSync(join(folder, "opened"), "utf8")).toBe("[-a][Activity Monitor][https://example.test]");
  expect((await host.call("open", { target: "Nope" })).text).toContain("no app or file");
});

it("names the permission when a capture fails, and says that input is not supported", async () => {
  const host = onStandIns({ screencapture: "echo could not create image from display >&2; exit 1" });
  expect((await host.call("screenshot")).text).toMatch(/could not create image.*Screen Recording/);
  expect(await host.call("computer", { action: "key", text: "a" })).toMatchObject({
    isError: true,
    text: expect.stringContaining("not supported on macOS"),
  });
});
