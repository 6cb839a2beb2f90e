import { pathToFileURL } from "node:url";
import { describe, expect, it, onTestFinished } from "vitest";
import { MemoryWeb } from "../../adapters/memory/browser.js";
import { BROWSER_FAULTS, MASKED } from "../../ports/browser.js";
import { MINT } from "../../ports/mint.js";
import { Permit } from "../../ports/permit.js";
import { offlineChromium, serveSite } from "../support/browser.js";
import { lacks, put, scratch } from "../support/machine.js";
import { realHost } from "../support/real-host.js";

const permit = new Permit(MINT, "link");
const { signal } = new AbortController();

function elementHtml({ role, name, password, disabled, href, newTab, confirm }) {
  if (role === "textbox") return `<input aria-label="${name}" type=${password ? "password" : "text"}>`;
  if (role === "button") return `<button ${disabled ? "disabled" : ""}>${name}</button>`;
  return `<a href="${href}" ${newTab ? "target=_blank" : ""} ${confirm ? `onclick="return confirm('${confirm}')"` : ""}>${name}</a>`;
}

const html = ({ title, text = "", elements = [] }) =>
  `<title>${title}</title><p>${text}</p>${elements.map(elementHtml).join(" ")}`;

// Each gives the port, and ways to publish a page on the web and as a local file.
async function inMemory() {
  const web = new MemoryWeb();
  const at = (base) => (path, page) => web.pages.set(base + path, page) && base + path;
  return { port: web, publish: at("http://site.test"), save: at("file:///work") };
}

async function onChromium() {
  const [site, folder] = [await serveSite(), scratch()];
  return {
    port: await realHost({ env: offlineChromium() }).ports.browser(),
    publish: (path, page) => (site.pages[path] = html(page)) && site.url + path,
    save: (path, page) => pathToFileURL(put(folder + path, html(page))).href,
  };
}

describe.each([["in memory", inMemory], ...(lacks("chromium") ? [] : [["Chromium", onChromium]])])(
  "BrowserPort: %s",
  (_name, start) => {
    async function setUp() {
      const { port, ...web } = await start();
      const events = [];
      const rules = {
        mayLoad: async (url) => (url.includes("allowed") ? { path: new URL(url).pathname } : undefined),
        mayShow: (url) => !url.includes("internal"),
        onEvent: (event) => events.push(event),
      };
      const browser = await port.launch(permit, rules, signal);
      onTestFinished(() => browser.close());
      const look = () => browser.elements(permit, signal);
      const open = (url) => browser.open(permit, url, { signal }).then(look);
      return { ...web, browser, events, look, open };
    }

    it("fills and presses, masks a password, and refuses what it can't do", async () => {
      const { browser, publish, open, look } = await setUp();
      const elements = [
        { role: "textbox", name: "User" },
        { role: "textbox", name: "Pass", password: true },
        { role: "button", name: "Off", disabled: true },
        { role: "button", name: "On" },
      ];
      const url = publish("/", { title: "Form", text: "Welcome", elements });
      const [user, pass, off, on] = (await open(url)).content;
      await browser.fill(permit, pass, { text: "hunter2", submit: false }, { signal });
      await browser.fill(permit, user, { text: "adam", submit: false }, { signal });
      await browser.press(permit, { modifiers: [], key: "BackSpace" }, { signal });
      await expect(browser.click(permit, off, { signal })).rejects.toThrow(BROWSER_FAULTS.disabled);
      await expect(browser.click(permit, { ...on, name: "Other" }, { signal })).rejects.toThrow(BROWSER_FAULTS.changed);
      await expect(browser.fill(permit, on, { text: "x", submit: false }, { signal })).rejects.toThrow(
        BROWSER_FAULTS.notAField,
      );
      await expect(
        browser.fill(permit, user, { text: "late", submit: false }, { signal: AbortSignal.abort(new Error("ended")) }),
      ).rejects.toThrow("ended");
      expect(await look()).toMatchObject({
        title: "Form",
        url,
        content: [
          { id: user.id, value: "ada" },
          { value: MASKED, states: ["password"] },
          { states: ["disabled"] },
          { role: "button", name: "On" },
        ],
      });
      expect((await browser.text(permit, signal)).content).toMatch(/^Welcome/);

      await open(url);
      await expect(browser.click(permit, on, { signal })).rejects.toThrow(BROWSER_FAULTS.gone);
    });

    it("dismisses a confirm() unless told to accept it, and follows a new tab", async () => {
      const { browser, publish, open, look, events } = await setUp();
      const href = publish("/next", { title: "Next" });
      const elements = [
        { role: "link", name: "Delete", href, confirm: "Sure?" },
        { role: "link", name: "Aside", href, newTab: true },
      ];
      const [remove, aside] = (await open(publish("/", { title: "First", elements }))).content;
      await browser.click(permit, remove, { signal });
      expect((await look()).title).toBe("First");
      await browser.click(permit, aside, { signal });
      expect(await browser.tabs(permit, signal)).toMatchObject([
        { id: 0, title: "First", current: false },
        { id: 1, title: "Next", url: href, current: true },
      ]);
      await expect(browser.click(permit, remove, { signal })).rejects.toThrow(BROWSER_FAULTS.gone);
      await expect(browser.select(permit, 2, signal)).rejects.toThrow(BROWSER_FAULTS.noSuchTab);
      await browser.select(permit, 0, signal);
      await browser.click(permit, remove, { signal, accept: true });
      expect((await look()).title).toBe("Next");
      const asked = { kind: "dialog", type: "confirm", message: "Sure?" };
      expect(events).toEqual([{ ...asked, accepted: false }, { kind: "new-tab" }, { ...asked, accepted: true }]);
    });

    it("keeps to the rules, and does nothing once closed", async () => {
      const { browser, publish, save, open, look } = await setUp();
      expect((await open(save("/allowed.html", { title: "Local" }))).title).toBe("Local");
      await expect(open(save("/other.html", { title: "Secret" }))).rejects.toThrow("could not be loaded");
      expect((await look()).title).not.toBe("Secret");
      await expect(open(publish("/internal", { title: "Settings" }))).rejects.toThrow(BROWSER_FAULTS.internal);
      await expect(browser.text(permit, signal)).rejects.toThrow(BROWSER_FAULTS.internal);
      await expect(browser.press(permit, { modifiers: [], key: "Return" }, { signal })).rejects.toThrow(
        BROWSER_FAULTS.internal,
      );
      await browser.close();
      await browser.closed;
      await expect(look()).rejects.toThrow(BROWSER_FAULTS.closed);
    });
  },
);
