import { expect, test } from "vitest";
import { setupProgress } from "../../cli/print/setup-progress.js";

async function shown(env, isTTY) {
  let text = "";
  await setupProgress(env, { isTTY, write: (chunk) => (text += chunk) }).step(
    "computer-enrolling",
    "Pairing",
    async () => "x\u001b[31m",
    (id) => `Paired as ${id}`,
  );
  return text;
}

test.each([
  [{}, false],
  [{ INTENTIC_UI: "plain" }, true],
  [{ INTENTIC_PLAIN: "1" }, true],
])("installers get plain lines with %j", async (env, isTTY) => {
  expect(await shown(env, isTTY)).toBe(
    "intentic: [computer-enrolling] Pairing\nintentic: [computer-enrolling] Paired as x\\u001b[31m\n",
  );
});

test("nested output is indented detail with no banner", async () => {
  expect(await shown({ INTENTIC_UI: "nested" }, true)).toBe("    Pairing\n    Paired as x\\u001b[31m\n");
});

test("a terminal gets colour unless NO_COLOR is set", async () => {
  expect(await shown({}, true)).toContain("\u001b[32m✓");
  expect(await shown({ NO_COLOR: "1" }, true)).not.toMatch(/\u001b\[\d+m/);
});
