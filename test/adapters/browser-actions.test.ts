import { describe, expect, it } from "vitest";
import { BROWSING, browsingHost, elementsIn, refIn } from "../support/browser.js";
import { lacks } from "../support/machine.js";

const failing = (status) => (_request, response) => response.writeHead(status).end("{}");
/** What an answer says besides the listing. */
const reportIn = ({ text }) => text.split("\n").filter((line) => /^(New text|Uncaught|Console|Request|Cut)/.test(line));

const PAGES = {
  "/api/save": failing(500),
  "/broken": `<h1>Shop</h1><p>Your cart</p><p id=out></p>
    <button onclick="save()">Save</button>
    <script>console.log("ready %s", "now", { items: 2 });
      async function save() {
        const { status } = await fetch("/api/save", { method: "POST" });
        console.error("Save failed:", status); out.textContent = "Sorry";
        throw new TypeError("no total");
      }</script>`,
  "/login": `<form action=/home><label>Email <input name=user></label> <label>Password <input type=password name=pw></label>
    <textarea name=note aria-label=Note></textarea> <label><input type=checkbox name=stay> Stay</label> <button>Go</button></form>`,
  "/home": `<p id=p></p><script>const pw = new URLSearchParams(location.search).get("pw");
    p.textContent = "Welcome, " + pw; console.error(JSON.stringify({ pw })); fetch("/no?" + encodeURIComponent(pw))</script>`,
  "/opener": `<a href=/framed target=_blank>Open</a>`,
  "/framed": `<script>console.error("early"); fetch("/api/save");
    document.write('<iframe src="//localhost:' + location.port + '/frame"></iframe>')</script>`,
  "/frame": `<script>console.error("inside")</script><p>Framed`,
  "/late": `<button onclick="setTimeout(() => this.after('Report is ready'), 1200)">Start</button>`,
  "/rows": `<style>li:not(:hover) button { display: none }</style><div style="height:300px"></div>
    <ul><li>Invoice 7 <button onclick="document.title='seven'">Pay</button><li>Invoice 8 <button>Pay</button></ul>
    <div style="height:3000px"></div>`,
  "/feed": `<div id=feed style="height:200px;overflow:auto"><a href=#1 style="display:block;height:900px">First</a></div>
    <script>feed.addEventListener("scroll", () => feed.insertAdjacentHTML("beforeend", "<a href=#2>Second</a>"), { once: true })</script>`,
  "/alike": `<table><tr><td>Ada<td><button>Edit</button><td><input type=checkbox><tr><td>Bob<td><button>Edit</button><td><input type=checkbox></table>
    <div><span>City</span><input name=c><span>Street</span><input name=s></div>
    <nav><button><i class=icon-trash></i></button><button id=share></button></nav>`,
  "/keys": `<title>Keys</title><script>onkeydown = (event) => {
    if (event.key === "k" || event.key === "é") { event.preventDefault(); document.title = event.key; } }</script>`,
};

async function tellsWhatAClickCaused(host) {
  const page = await host.open("/broken");
  expect(reportIn(page)).toEqual(['New text: "Your cart"']);
  expect(reportIn(await host.click(page, 'button "Save"', { waitFor: "sorry" }))).toEqual([
    'New text: "Sorry"',
    "Request: POST /api/save → 500",
    'Console error: "Save failed: 500" at /broken:6',
    'Uncaught: "TypeError: no total" at /broken:7',
  ]);
  expect(reportIn(await host.call("browser_snapshot"))).toEqual([]);
  expect((await host.call("browser_read", { log: "console" })).text).toContain('log: "ready now {items: 2}"');
  expect((await host.call("browser_read", { log: "network" })).text).toBe(
    `Request: GET ${host.site.url}/broken → 200\nRequest: POST ${host.site.url}/api/save → 500`,
  );
}

async function signsInWithOneCall(host) {
  const page = await host.open("/login");
  const field = (element, text) => ({ ref: refIn(page, element), text });
  const [email, note, stay] = [
    field('textbox "Email"', "ada"),
    field('textbox "Note"', "hi"),
    field("checkbox", "true"),
  ];
  const stopped = await host.call("browser_fill", { fields: [email, field("button", "x"), note], submit: true });
  expect(stopped).toMatchObject({ isError: true, text: expect.stringMatching(/^Stopped at field 2 of 3: 1 before/) });
  const fields = [email, field('textbox "Password"', 'hunter "2" & é'), note, stay];
  const home = await host.call("browser_fill", { fields, submit: true, waitFor: "Welcome" });
  expect(home.text).toContain("/home?user=ada&pw=••••••&note=hi&stay=on");
  expect(home.text).toContain('New text: "Welcome, ••••••"');
  const later = [await host.read(), await host.call("browser_tabs")];
  for (const log of ["console", "network"]) later.push(await host.call("browser_read", { log }));
  expect(JSON.stringify([home, later, host.audit])).not.toContain("hunter");
}

async function hoversAndScrolls(host) {
  await host.open("/rows");
  expect((await host.call("browser_click", { hover: "invoice" })).text).toContain("in 2 places");
  const hovered = await host.call("browser_click", { hover: "invoice 7" });
  expect((await host.click(hovered, 'button "Pay"')).text).toMatch(/^Page: seven/);
  await host.open("/feed");
  const scrolled = await host.call("browser_click", { scroll: "bottom", waitFor: "Second" });
  expect(elementsIn(scrolled)).toEqual(['link "First"', 'link "Second"']);
  expect((await host.click(scrolled, "link", { scroll: "top" })).text).not.toContain("Nothing moved");
  expect((await host.click(scrolled, "link", { scroll: "up" })).text).toContain("Nothing moved");
}

async function opensAndClosesTabs(host) {
  const tabs = async () => (await host.call("browser_tabs")).text.match(/^\[\d+\]( \(current\))?/gm);
  await host.call("browser_open", { url: `${host.site.url}/keys`, newTab: true });
  expect(await tabs()).toEqual(["[0]", "[1] (current)"]);
  expect((await host.call("browser_read", { log: "network" })).text).toBe(`Request: GET ${host.site.url}/keys → 200`);
  await host.call("browser_tabs", { close: 1 });
  expect(await tabs()).toEqual(["[0] (current)"]);
  expect((await host.call("browser_tabs", { close: 0 })).text).toContain("about:blank");
  expect(await tabs()).toEqual(["[2] (current)"]);
}

describe.skipIf(lacks("chromium"))("actions in real Chromium", { timeout: 180_000 }, () => {
  it("say what they caused, while the screen may be read", async () => {
    const host = await browsingHost(PAGES);
    await tellsWhatAClickCaused(host);
    await signsInWithOneCall(host);
    const late = await host.click(await host.open("/late"), "button", { waitFor: " report  is READY" });
    expect(late.text).toContain('Report is ready"');
    await host.click(await host.open("/opener"), "link", { waitFor: "Framed" });
    const logged = async (log) => (await host.call("browser_read", { log })).text;
    // A page and its cross-site frame are two processes, which report in either order.
    for (const message of ['"early"', '"inside"']) await expect.poll(() => logged("console")).toContain(message);
    // Chromium may let a tab that a page opened run before it can be followed, so its first requests are not sure.
    await host.open("/framed");
    await expect.poll(() => logged("network")).toContain("/api/save → 500");
    host.grant({ ...BROWSING, roots: host.folder, screen: "off" });
    expect(reportIn(await host.click(await host.open("/broken"), 'button "Save"'))).toEqual([]);
  });

  it("reach every control, tell look-alikes apart, and refuse the window's keys", async () => {
    const host = await browsingHost(PAGES);
    await hoversAndScrolls(host);
    expect(elementsIn(await host.open("/alike"))).toEqual([
      'button "Edit" near "Ada"',
      'checkbox "" near "Ada" html "type=checkbox"',
      'button "Edit" near "Bob"',
      'checkbox "" near "Bob" html "type=checkbox"',
      'textbox "" near "City" html "name=c"',
      'textbox "" near "Street" html "name=s"',
      'button "" near "Street" html "class=icon-trash"',
      'button "" near "Street" html "id=share"',
    ]);
    await host.open("/keys");
    for (const key of ["ctrl+t", "ctrl+shift+Tab", "ctrl+l", "F12", "ctrl++", "Print"])
      expect(await host.call("browser_key", { key }), key).toMatchObject({ isError: true });
    expect((await host.call("browser_key", { key: "ctrl+k" })).text).toMatch(/^Page: k/);
    expect((await host.call("browser_key", { key: "é" })).text).toMatch(/^Page: é/);
    await opensAndClosesTabs(host);
  });

  it.skipIf(lacks("bwrap"))("do the same confined", async () => {
    const host = await browsingHost(PAGES);
    await host.setLimits({ all: { confine: true } });
    await tellsWhatAClickCaused(host);
    await opensAndClosesTabs(host);
  });
});
