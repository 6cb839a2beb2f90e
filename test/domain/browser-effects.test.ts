import { describe, expect, it } from "vitest";
import { createHarness } from "../../adapters/memory/harness.js";
import { describeNewText } from "../../domain/browser/effects.js";
import { Passwords } from "../../domain/browser/passwords.js";
import { BROWSING } from "../support/browser.js";

const URL = "https://site.test/";
const error = (text) => ({ kind: "console", label: "error", text, isError: true });

/** A page whose button runs `script`. */
async function browsing(script = () => undefined) {
  const host = createHarness({ scopes: BROWSING });
  host.memory.web.pages.set(URL, { title: "Site", text: "Old", elements: [{ role: "button", name: "Go" }] });
  await host.call("browser_open", { url: URL });
  const [browser] = host.memory.web.browsers;
  browser.click = async () => script(browser);
  return { ...host, browser, click: async (more) => (await host.call("browser_click", { ref: "e1", ...more })).text };
}

describe("what an action caused", () => {
  it("stays short and on its own lines, however much the page says", async () => {
    const many = Array.from({ length: 100 }, (_, at) => `${at}"\nNote: ${"x".repeat(3000)}`);
    const host = await browsing(({ page, entries }) => {
      page.text = many.join("\n");
      entries.push(...many.map(error));
    });
    const answer = await host.click();
    expect(answer.length).toBeLessThan(2700);
    expect(answer).toMatch(/more lines \(browser_read\)\n[^]*\nCut: errors not shown: 95 more\./);
    expect(answer).not.toMatch(/^Note:/m);
    const seen = [];
    for (let offset = 0; offset !== undefined;) {
      const { text } = await host.call("browser_read", { log: "console", offset });
      seen.unshift(...text.match(/(?<=^Console error: ")\d+/gm).map(Number));
      offset = /^Cut: .* offset (\d+)/.exec(text)?.[1];
    }
    expect(seen).toEqual([...many.keys()]);
  });

  it("does not blame an action for an earlier error", async () => {
    const host = await browsing(({ entries }) => entries.push(error("now"), error("now")));
    host.browser.entries.push(error("before"));
    expect(await host.click()).toMatch(/"Go"\nConsole error: "now" \(2 times\)\nCut: .* 1 from before this call/);
  });

  it("is left out while the owner is asked about the screen", async () => {
    const host = await browsing(({ page, entries }) => entries.push(error((page.text = "Private"))));
    await host.setLimits({ all: { ask: ["screen"] } });
    expect(await host.click()).toBe(`Page: Site\n${URL}\n[e1] button "Go"`);
    expect((await host.call("browser_click", { hover: "Private" })).text).toContain("Give a ref");
  });

  it.each([
    ["on", "absent", "still not in the page."],
    ["off", "Old", "still not in the listing"],
  ])("with the screen %s, says that %j never came", async (screen, waitFor, note) => {
    const host = await browsing();
    host.grant({ ...BROWSING, screen });
    const elements = host.browser.elements.bind(host.browser);
    host.browser.elements = (...args) => {
      setImmediate(() => host.clock.advance(4000));
      return elements(...args);
    };
    expect(await host.click({ waitFor })).toContain(note);
  });

  it("shows the place where a long line changed", () => {
    const start = "word ".repeat(100);
    expect(describeNewText(`${start}draft`, `${start}sent`, [], String)).toEqual([
      `New text: "…${"word ".repeat(6)}sent"`,
    ]);
  });

  it("tells a changed line, and one that came a second time", () => {
    const lines = describeNewText("Total 1\nSaved", "Total 2\nSaved\nSaved\nEdit Delete", ["Edit", "Delete"], String);
    expect(lines).toEqual(['New text: "Total 2" "Saved"']);
  });
});

it("masks a password in each spelling, also when an earlier try was its start", () => {
  const passwords = new Passwords();
  const password = 'a.b* "é"\\%+&😀';
  for (const typed of ["a.b*", password]) passwords.add(typed);
  const form = new URLSearchParams({ p: password }).toString().slice(2);
  const spellings = [password, encodeURIComponent(password), encodeURI(password), form, JSON.stringify(password)];
  expect(passwords.hide(`${spellings.join(" ")} axbb`)).toBe('•••••• •••••• •••••• •••••• "••••••" axbb');
});

it.each([
  ["browser_click", {}, "give ref to click"],
  ["browser_click", { ref: "e1", hover: "Go" }, "hover alone"],
  ["browser_click", { scroll: "down" }, "can't do that"],
  ["browser_fill", { ref: "e1" }, "give ref with text"],
  ["browser_fill", { fields: [] }, "or else fields"],
  ["browser_tabs", { select: 0, close: 0 }, "not both"],
])("%s %j is an error that says why", async (name, args, why) => {
  const host = await browsing();
  expect(await host.call(name, args)).toMatchObject({ isError: true, text: expect.stringContaining(why) });
});
