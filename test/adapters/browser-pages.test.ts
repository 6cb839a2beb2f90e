import { readdirSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { browsingHost, elementsIn, refIn } from "../support/browser.js";
import { lacks } from "../support/machine.js";

const say = (words) => `onclick="document.title='${words}'"`;
const titleOf = ({ text }) => text.split("\n")[0];

describe.skipIf(lacks("chromium"))("pages in real Chromium", () => {
  it("lists and fills each kind of field by its accessible name", async () => {
    const host = await browsingHost({
      "/": `<title>Form</title><h1>Order</h1>
        <label>Name <input value="old"></label> <span id=l>Secret</span><input type=password aria-labelledby=l>
        <select aria-label=Size onchange="document.title=this.value"><option value=s>Small<option value=l>Very large</select>
        <input type=date aria-label=Day> <input maxlength=3 aria-label=Code> <input readonly aria-label=Fixed> <textarea aria-label=Notes></textarea>
        <div contenteditable aria-label=Editor><p>rich</p></div>
        <label><input type=checkbox style="position:absolute;left:-999px"> Gift</label>
        <div ${say("card")}>A <b>card</b></div> <button hidden>Unseen</button> <a href=#x><img alt=Home src=data:,></a>`,
    });
    const page = await host.open("/");
    expect(elementsIn(page)).toEqual([
      'heading "Order"',
      'textbox "Name" = "old"',
      'textbox "Secret" (password)',
      'combobox "Size" = "Small" options: "Small", "Very large"',
      'date "Day"',
      'textbox "Code"',
      'textbox "Fixed" (readonly)',
      'textbox "Notes"',
      'textbox "Editor" = "rich"',
      'checkbox "Gift"',
      'clickable "A card"',
      'link "Home"',
    ]);
    const awkward = "\"'`${x}</script> é€😀";
    await host.fill(page, 'textbox "Name"', awkward);
    await host.fill(page, 'textbox "Secret"', "hunter2");
    expect(titleOf(await host.fill(page, 'combobox "Size"', " very LARGE"))).toBe("Page: l");
    await host.fill(page, 'date "Day"', "2026-01-31");
    await host.fill(page, 'textbox "Notes"', "one\r\ntwo");
    await host.fill(page, 'textbox "Editor"', "plain");
    expect((await host.fill(page, 'textbox "Code"', "12345")).text).toContain("does not hold exactly that text");
    for (const [field, why] of [
      ['combobox "Size"', "no such option"],
      ['date "Day"', "dates as 2026-01-31"],
      ['textbox "Fixed"', "read-only"],
      ['checkbox "Gift"', "takes no text"],
    ]) {
      expect(await host.fill(page, field, "hunter2")).toMatchObject({
        isError: true,
        text: expect.stringContaining(why),
      });
    }
    await host.click(page, 'checkbox "Gift"');
    const after = await host.click(page, 'clickable "A card"');
    expect(titleOf(after)).toBe("Page: card");
    expect(elementsIn(after).slice(1, 10)).toEqual([
      `textbox "Name" = ${JSON.stringify(awkward)}`,
      'textbox "Secret" = "••••••" (password)',
      'combobox "Size" = "Very large" options: "Small", "Very large"',
      'date "Day" = "2026-01-31"',
      'textbox "Code" = "123"',
      'textbox "Fixed" (readonly)',
      'textbox "Notes" = "one two"',
      'textbox "Editor" = "plain"',
      'checkbox "Gift" (checked)',
    ]);
    expect((await host.read()) + JSON.stringify(host.audit)).not.toContain("hunter2");

    await host.fill(page, 'textbox "Name"', "");
    for (const key of ["x", "ctrl+a", "A", "É", "space", "+"]) await host.call("browser_key", { key });
    expect(elementsIn(await host.call("browser_snapshot"))[1]).toBe('textbox "Name" = "AÉ +"');
  });

  it("reaches into frames of any site and into shadow roots, in reading order", async () => {
    const host = await browsingHost({
      "/inner": `<p>Inside<div style="height:400px"></div><input aria-label=Card><button onclick="this.textContent='Paid'">Pay</button>`,
    });
    host.site.pages["/"] =
      `<title>Outer</title><h1>Top  <i>line</i></h1><table><tr><td>a<td>b<tr><td>c<td>d</table><pre>x\n  y</pre>one<br>two<p hidden>Unseen</p>
      <iframe srcdoc="<button onclick=&quot;this.textContent='Near done'&quot;>Near</button>"></iframe><div style="height:2000px"></div>
      <iframe src="${host.site.other}/inner" style="border:20px solid;padding:30px"></iframe><div id=h>Slotted</div>
      <script>h.attachShadow({mode:"closed"}).innerHTML = \`<p>Shade</p><button ${say("shadow")}><slot></slot></button>\`</script>`;
    const page = await host.open("/");
    expect(elementsIn(page)).toEqual([
      'heading "Top line"',
      'button "Near"',
      'textbox "Card"',
      'button "Pay"',
      'button "Slotted"',
    ]);
    expect((await host.read()).split("\n\n")[1]).toBe(
      "Top line\na\tb\nc\td\nx\n  y\none\ntwo\nNear\nInside\nPay\nShade\nSlotted",
    );
    await host.click(page, 'button "Pay"');
    await host.click(page, 'button "Near"');
    await host.fill(page, 'textbox "Card"', "4242");
    const after = await host.click(page, 'button "Slotted"');
    expect([titleOf(after), ...elementsIn(after).slice(1, 4)]).toEqual([
      "Page: shadow",
      'button "Near done"',
      'textbox "Card" = "4242"',
      'button "Paid"',
    ]);
  });

  it("clicks the element that was listed or nothing, never its neighbour", async () => {
    const host = await browsingHost({
      "/": `<title>List</title><ul id=rows onclick="document.title=event.target.textContent"><li><button>A</button><li><button>B</button></ul>
        <button onclick="rows.append(rows.firstChild)">Move</button>
        <button onclick="const [x, y] = rows.querySelectorAll('button'); [x.textContent, y.textContent] = [y.textContent, x.textContent]">Redraw</button>
        <div style="position:relative"><button ${say("under")}>Under</button><div style="position:absolute;inset:0">Cookies?</div></div>
        <div><button style="display:block" onpointerover="this.before(this.nextSibling)">Shy</button><button style="display:block" ${say("neighbour")}>Next</button></div>`,
    });
    const page = await host.open("/");
    await host.click(page, 'button "Move"');
    expect(titleOf(await host.click(page, 'button "A"'))).toBe("Page: A");
    await host.click(page, 'button "Redraw"');
    expect(await host.click(page, 'button "A"')).toMatchObject({
      isError: true,
      text: expect.stringContaining("stale"),
    });
    expect(await host.click(page, 'button "Under"')).toMatchObject({
      isError: true,
      text: expect.stringMatching(/covers that element.*\n.*Cookies\?/),
    });
    expect(await host.click(page, 'button "Shy"')).toMatchObject({
      isError: true,
      text: expect.stringContaining("did not reach"),
    });
    expect(titleOf(await host.call("browser_snapshot"))).toBe("Page: A");
  });

  it("lists and clicks what only looks like a control", async () => {
    const host = await browsingHost({
      "/": `<label><input type=checkbox hidden><span>Gift</span></label> <input id=Fast type=radio style="visibility:hidden"><label for=Fast>Express</label>
        <label><input type=checkbox hidden disabled>Sold out</label> <label style="cursor:pointer"><input type=checkbox>Plain</label>
        <p><span id=item style="cursor:pointer">Open <b>menu</b></span></p> <div style="cursor:pointer"><a href=#x>Wrapped</a></div>
        <div style="cursor:pointer" ${say("row")}>Invoice 7 <button>Delete</button></div> <button onclick="item.lastChild.textContent='other'">Redraw</button>
        <script>document.addEventListener("click", ({ target }) => target.closest("#item") && (document.title = "delegated"))</script>`,
    });
    const page = await host.open("/");
    expect(elementsIn(page)).toEqual([
      'checkbox "Gift"',
      'radio "Express"',
      'checkbox "Sold out" (disabled)',
      'checkbox "Plain"',
      'clickable "Open menu"',
      'link "Wrapped"',
      'clickable "Invoice 7"',
      'button "Delete"',
      'button "Redraw"',
    ]);
    await host.click(page, 'checkbox "Gift"');
    expect(elementsIn(await host.click(page, 'radio "Express"')).slice(0, 2)).toEqual([
      'checkbox "Gift" (checked)',
      'radio "Express" (checked)',
    ]);
    expect(await host.click(page, 'checkbox "Sold out"')).toMatchObject({
      isError: true,
      text: expect.stringContaining("disabled"),
    });
    expect(titleOf(await host.click(page, 'clickable "Open menu"'))).toBe("Page: delegated");
    expect(titleOf(await host.click(page, 'clickable "Invoice 7"'))).toBe("Page: row");
    await host.click(page, 'button "Redraw"');
    expect(await host.click(page, 'clickable "Open menu"')).toMatchObject({
      isError: true,
      text: expect.stringContaining("stale"),
    });
  });

  it("aims past inner controls and fixed banners, and at links with no box of their own", async () => {
    const inner = (name, style) =>
      `<button style="${style}" onclick="event.stopPropagation(); document.title='${name}'">${name}</button>`;
    const host = await browsingHost({
      "/": `<div role=button aria-label=Card ${say("card")} style="text-align:center">${inner("Remove", "width:80%")}</div>
        <div role=tab aria-label=Tab>${inner("whole", "display:block;width:100%")}</div> <div role=button aria-label=Pair style="display:flex">${inner("a", "flex:1")}${inner("b", "flex:1")}</div>
        <a href=#c style="display:contents" ${say("contents")}><span>Contents</span></a> <div><a href=#f ${say("float")}><img alt=Float style="float:left;width:40px;height:40px"></a></div>
        <style>#row:not(:hover) button { visibility: hidden }</style><div id=row role=button aria-label=Row ${say("row")} style="clear:both;text-align:center">${inner("Trash", "")}</div>
        <button style="display:block;margin:1500px 0" ${say("far")}>Far</button> <div style="position:fixed;inset:40% 0 0">Cookies?</div>`,
    });
    const page = await host.open("/");
    for (const [element, title] of [
      ['button "Card"', "card"],
      ['tab "Tab"', "whole"],
      ['link "Contents"', "contents"],
      ['link "Float"', "float"],
      ['button "Far"', "far"],
    ]) {
      expect(titleOf(await host.click(page, element))).toBe(`Page: ${title}`);
    }
    expect(await host.click(page, 'button "Pair"')).toMatchObject({
      isError: true,
      text: expect.stringContaining("Other controls fill"),
    });
    expect(await host.click(page, 'button "Row"')).toMatchObject({
      isError: true,
      text: expect.stringContaining("did not reach"),
    });
    expect(titleOf(await host.click(page, 'button "Row"'))).toBe("Page: row");
  });

  it("shows the part of a long page that was acted on, a dialog beyond it, and a text area whole", async () => {
    const links = (from) => Array.from({ length: 600 }, (_, at) => `<a href=#>Link ${from + at}</a> `).join("");
    const host = await browsingHost({
      "/": `${links(0)}<textarea aria-label=Notes oninput="box.show()">old</textarea>${links(600)}<dialog id=box>Saved</dialog>`,
    });
    await host.open("/");
    const field = await host.call("browser_snapshot", { find: "Notes" });
    const filled = await host.call("browser_fill", { ref: Number(refIn(field, "textbox").slice(1)), text: 90210 });
    expect(elementsIn(filled)[10]).toBe('textbox "Notes" = "90210"');
    expect(filled.text).toMatch(/\nCut: elements 591 to \d+ of 1202\..*\nCut: dialog "Saved" is at offset 1201\.\n/);
    const long = `${"word ".repeat(100)}\n  end`;
    await host.fill(field, "textbox", long);
    expect(await host.read()).toContain(`Link 599 ${long} Link 600`);
  });

  it("waits for a page that takes 2 s, however it takes them", async () => {
    const late = (body) => (_request, response) => setTimeout(() => response.end(body), 2000);
    const host = await browsingHost({
      "/timer": `<p id=p>Loading…</p><script>setTimeout(() => p.innerHTML = '<a href=/slow>Slow</a>', 2000)</script>`,
      "/slow": late(
        `<button onclick="fetch('/data').then(r => r.text()).then(t => this.outerHTML = t)">Fetch</button>`,
      ),
      "/data": late(`<button onclick="fetch('/never')">Poll</button>`),
      "/never": () => undefined,
    });
    let page = await host.open("/timer");
    for (const next of ['link "Slow"', 'button "Fetch"', 'button "Poll"']) page = await host.click(page, next);
    expect(page.text).toContain("may still be loading");
    expect((await host.open("/nowhere")).text).toContain("HTTP status 404");
    expect(await host.open("https://site.invalid")).toMatchObject({
      isError: true,
      text: expect.stringContaining("host name was not found"),
    });
  });

  it("submits, goes back and forward, and stops a load that never answers", async () => {
    const host = await browsingHost({
      "/": `<title>Search</title><form action=/found><input name=q aria-label=Query></form><a href=/never>Never</a>`,
      "/found": `<title>Found</title><button>One</button>two<dialog id=box>Sure?</dialog><button onclick="box.showModal()">Ask</button>`,
      "/never": () => undefined,
    });
    const key = (chord) => host.call("browser_key", { key: chord });
    expect((await host.fill(await host.open("/"), 'textbox "Query"', "a b", { submit: true })).text).toContain(
      "/found?q=a+b",
    );
    expect(await host.read()).toContain("One two Ask");
    expect(titleOf(await key("alt+Left"))).toBe("Page: Search");
    expect(elementsIn(await host.click(await key("alt+Right"), 'button "Ask"'))).toEqual(['dialog "Sure?"']);
    expect(elementsIn(await key("F5"))).toEqual(['button "One"', 'button "Ask"']);
    expect(await key("alt+Right")).toMatchObject({ isError: true, text: "This tab has no page to go forward to." });
    expect((await host.click(await key("alt+Left"), 'link "Never"')).text).toMatch(
      /^Page: Search[^]*loading it was stopped/,
    );
  });

  it("answers dialogs, downloads and file pickers, and says so", async () => {
    const host = await browsingHost({
      "/": `<script>alert("Hello"); print()</script><button onclick="document.title=prompt('Who?')">Ask</button><a href=/file>Get</a><input type=file aria-label=Upload>
        <button onclick="window.open('/popup')">Pop</button><button onclick="onbeforeunload = (event) => event.preventDefault()">Edit</button>`,
      "/popup": `<title>Popup</title><script>confirm("Early")</script><button onclick="window.close()">Close</button>`,
      "/file": (_request, response) =>
        response.writeHead(200, { "content-disposition": "attachment; filename=sales.csv" }).end("a,b"),
    });
    const page = await host.open("/");
    expect(page.text).toContain('alert("Hello")');
    expect(titleOf(await host.click(page, 'button "Ask"', { promptText: "Ada" }))).toBe("Page: Ada");
    expect((await host.click(page, 'link "Get"')).text).toContain('download of "sales.csv" was not kept');
    expect(readdirSync(host.home, { recursive: true }).filter((name) => /sales|crdownload/.test(String(name)))).toEqual(
      [],
    );
    expect((await host.click(page, 'button "Upload"')).text).toContain("picker was cancelled");
    const popup = await host.click(page, 'button "Pop"');
    expect(popup.text).toMatch(/^Page: Popup[^]*confirm\("Early"\), which was dismissed/);
    expect(titleOf(await host.click(popup, 'button "Close"'))).toBe("Page: Ada");
    await host.click(page, 'button "Edit"');
    expect((await host.open("about:blank")).text).toContain("unsaved changes, and was left anyway");
  });

  it("ends a call on a stuck page when asked, and opens the next page in its place", async () => {
    let stuck;
    const isStuck = new Promise((resolve) => (stuck = resolve));
    const host = await browsingHost({
      "/": `<button onclick="const x = new XMLHttpRequest(); x.open('GET', '/stuck', false); x.send()">Hang</button>`,
      "/stuck": stuck,
      "/fine": "<title>Fine</title>ok",
    });
    const cancel = new AbortController();
    const clicking = host.call("browser_click", { ref: refIn(await host.open("/"), 'button "Hang"') }, cancel.signal);
    await isStuck;
    cancel.abort();
    expect((await clicking).text).toBe("browser_click was ended: The caller cancelled it.");
    expect(titleOf(await host.open("/fine"))).toBe("Page: Fine");
    await expect
      .poll(async () => (await host.call("browser_tabs")).text)
      .toBe(`[1] (current) "Fine" ${host.site.url}/fine`);
  });
});
