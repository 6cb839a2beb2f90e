import { createHash, randomBytes } from "node:crypto";
import { existsSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { describe, expect, it, vi } from "vitest";
import { stagedContent } from "../../adapters/browser/downloads.js";
import { safeName } from "../../domain/browser/downloads.js";
import { BROWSING, browsingHost, refIn } from "../support/browser.js";
import { pdfOf, textAt } from "../support/documents.js";
import { lacks, put, scratch } from "../support/machine.js";
import { look } from "../support/pictures.js";

const sha = (bytes) => createHash("sha256").update(bytes).digest("hex");
const attachment =
  (name, send, headers = {}) =>
  (_request, response) =>
    send(response.writeHead(200, { "content-disposition": `attachment; filename="${name}"`, ...headers }));
const PDF = Buffer.from(pdfOf([textAt(700, "Total due: 42"), textAt(700, "Thank you")]));
const STAGED = /\/[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$|crdownload|Downloads$|sales/;

it.each([
  ["sales 2026 (final).csv", 1, "sales_2026_final.csv"],
  ["../../.bashrc", 1, "bashrc"],
  ["..\\-rf $(x)\n.txt", 1, "rf_x.txt"],
  ["photo\u202egpj.exe", 1, "photo_gpj.exe"],
  ["NUL.txt", 1, "_NUL.txt"],
  ["a.lnk", 1, "a.lnk.download"],
  ["报告.tar.gz", 2, "报告-2.tar.gz"],
  ["...", 1, "download"],
  [`${"长".repeat(300)}.pdf`, 1, `${"长".repeat(55)}.pdf`],
])("gives a download a plain name (%#)", (suggested, copy, name) => expect(safeName(suggested, copy)).toBe(name));

it("takes no link or folder for a download", async () => {
  const folder = scratch();
  symlinkSync(put(join(folder, "file"), "words"), join(folder, "link"));
  expect(String(await buffer(stagedContent(join(folder, "file"))))).toBe("words");
  await expect(buffer(stagedContent(join(folder, "link")))).rejects.toThrow("can't be read");
  await expect(buffer(stagedContent(folder))).rejects.toThrow("not a regular file");
});

describe.each([
  ["a browser", {}, ["chromium"]],
  ["a confined browser", { confine: true }, ["chromium", "bwrap"]],
])("%s", (_name, limits, programs) => {
  // One browser serves all four, since starting it takes most of the time.
  it.skipIf(lacks(...programs))("shows pages, uploads, downloads and reads PDFs", { timeout: 300_000 }, async () => {
    const home = scratch();
    const host = await browsingHost({}, { home, scopes: { ...BROWSING, write: "on" }, env: { TMPDIR: home } });
    await host.setLimits({ all: { ...limits, hide: [".env"] } });
    for (const part of [screenshots, uploads, pdfs, downloads]) await part(host, limits);
  });
});

async function screenshots(host) {
  Object.assign(host.site.pages, {
    "/frame": `<body style="margin:20px"><button aria-label=Inner style="all:unset;display:block;width:60px;height:40px;background:#ff0"></button>`,
    "/tall": `<!doctype html><style>body{margin:0;height:5000px;background:#f00}@media(max-width:500px){body{background:#0f0}}
      button,iframe{all:unset;position:absolute;left:100px}</style>
      <button disabled aria-label=Far style="top:4000px;width:200px;height:100px;background:#00f"></button>
      <iframe src="${host.site.other}/frame" style="top:2000px;width:200px;height:100px"></iframe>`,
  });
  const shoot = async (args) => {
    const { content, text } = await host.call("browser_screenshot", args);
    expect(content[0].type, text).toBe("image");
    const picture = look({ content });
    expect(Math.max(picture.width, picture.height)).toBeLessThanOrEqual(1568);
    expect(picture.width * picture.height).toBeLessThanOrEqual(1_150_000);
    const corners = [picture.at(1, 1), picture.at(picture.width - 2, picture.height - 2)];
    return { ...picture, corners, text };
  };
  const page = await host.open("/tall");
  const phone = await shoot({ width: 390, height: 700 });
  expect([phone.width, phone.height, phone.at(9, 9)]).toEqual([390, 700, [0, 255, 0]]);
  expect((await shoot({})).at(9, 9)).toEqual([255, 0, 0]);
  expect((await shoot({ width: 1920, height: 1080 })).text).toContain("1920×1080. The picture is scaled to 74%");
  expect((await shoot({ fullPage: true })).text).toContain("For more, repeat with offset 3136");
  const rest = await shoot({ fullPage: true, offset: 3900, width: 800 });
  expect([rest.height, rest.at(150, 150)]).toEqual([1100, [0, 0, 255]]);
  const far = await shoot({ ref: refIn(page, 'button "Far"') });
  expect([far.width, far.height, ...far.corners]).toEqual([200, 100, [0, 0, 255], [0, 0, 255]]);
  // Another site's frame is drawn by another process, in its own time.
  await vi.waitFor(async () => {
    const inner = await shoot({ ref: refIn(page, 'button "Inner"') });
    expect([inner.width, inner.height, ...inner.corners]).toEqual([60, 40, [255, 255, 0], [255, 255, 0]]);
  }, 30_000);
  expect((await host.call("browser_screenshot", { fullPage: true, offset: 5000 })).text).toContain("past its end");
}

async function uploads(host) {
  const received = [];
  Object.assign(host.site.pages, {
    "/form": `<form method=post action=/take enctype=multipart/form-data><input type=file name=f multiple aria-label=Many></form>
      <input id=hidden type=file hidden onchange="document.title = files[0].name + ' ' + files[0].type">
      <button onclick="document.getElementById('hidden').click()">Styled</button>
      <button onclick="const i = document.createElement('input'); i.type = 'file'; i.oncancel = () => (i.onchange = null);
        i.onchange = () => (document.title = 'Loose ' + i.files[0].size); i.click()">Loose</button>`,
    "/take": async (request, response) => {
      const form = await new Response(await buffer(request), { headers: request.headers }).formData();
      for (const file of form.getAll("f")) received.push([file.name, sha(Buffer.from(await file.arrayBuffer()))]);
      response.end("<title>Taken</title>");
    },
  });
  const photo = randomBytes(1_500_000);
  put(join(host.folder, "my photo.png"), photo);
  put(join(host.folder, "note.txt"), "allowed");
  put(join(host.folder, ".env"), "hidden");
  symlinkSync(put(join(host.home, "private"), "outside"), join(host.folder, "link"));
  const page = await host.open("/form");
  const give = async (element, files, more) =>
    (await host.call("browser_fill", { ref: refIn(page, `button "${element}"`), files, ...more })).text;

  for (const path of [".env", "link", "../private"]) expect(await give("Many", ["note.txt", path])).toMatch(/^Refused/);
  expect(await give("Styled", ["note.txt", "note.txt"])).toContain("one file at a time");
  const styled = await give("Styled", ["my photo.png"]);
  expect(styled).toContain("Page: my photo.png image/png");
  expect(styled).not.toContain("picker");
  expect(await give("Loose", ["note.txt"])).toContain("Page: Loose 7");

  await host.call("browser_fill", { ref: refIn(page, 'button "Many"'), files: ["my photo.png"], submit: true });
  await vi.waitFor(() => expect(received).toEqual([["my photo.png", sha(photo)]]), 20_000);

  host.site.pages["/later"] = `<form method=post action=/take enctype=multipart/form-data>
    <input type=file name=f aria-label=One><button>Send</button></form>`;
  const later = await host.open("/later");
  const path = put(join(host.folder, "swapped.txt"), "allowed");
  await host.call("browser_fill", { ref: refIn(later, 'button "One"'), files: [path] });
  rmSync(path);
  symlinkSync(join(host.home, "private"), path);
  await host.click(later, 'button "Send"');
  await vi.waitFor(() => expect(received[1]).toEqual(["swapped.txt", sha("allowed")]), 20_000);
}

async function pdfs(host) {
  const headers = { "content-type": "application/pdf", "content-security-policy": "default-src 'none'" };
  host.site.pages["/bill"] = (_request, response) => response.writeHead(200, headers).end(PDF);
  for (const url of ["/bill", `file://${put(join(host.folder, "bill.pdf"), PDF)}`]) {
    await host.open(url);
    expect(await host.read()).toMatch(/page 1 ---\nTotal due: 42\n--- page 2 ---\nThank you/);
  }
}

async function downloads(host, limits) {
  Object.assign(host.site.pages, {
    "/files": `<a href=/sales>Sales</a>`,
    "/sales": attachment("sales.csv", (response) => response.end("a,b")),
    "/huge": attachment("huge.bin", (response) => response.write("x".repeat(9000)), { "content-length": 2 ** 31 }),
  });
  const folder = join(host.folder, "browser-downloads");
  /** On a loaded machine a download may begin after its action's answer, and is then told by the next. */
  const told = async (action) => {
    let { text } = await action;
    for (let tries = 0; tries < 200 && !/^Note: (Downloaded|The download)/m.test(text); tries++)
      ({ text } = await host.call("browser_tabs", { select: 0 }));
    return text;
  };
  const page = await host.open("/files");
  const first = await told(host.click(page, 'link "Sales"'));
  expect(first).toContain(`Downloaded "${join(folder, "sales.csv")}" (3 bytes)`);
  put(join(folder, "sales.csv"), "edited");
  const second = await told(host.open("/sales"));
  expect(readFileSync(join(folder, "sales-2.csv"), "utf8")).toBe("a,b");
  expect(readFileSync(join(folder, "sales.csv"), "utf8")).toBe("edited");
  expect(JSON.stringify(host.audit.at(-1))).toContain("sales-2.csv");
  await host.call("undo_change", { id: /Change (\S+)\./.exec(second)[1] });
  expect(existsSync(join(folder, "sales-2.csv"))).toBe(false);
  expect(await told(host.open("/huge"))).toContain("was not kept. Downloads are limited to 1 GiB");

  await host.setLimits({ all: { ...limits, hide: [".env"], deny: ["write"] } });
  await host.open("/files");
  expect(await told(host.open("/sales"))).toMatch(/"sales.csv" was not kept.*"Create and change files"/);
  const left = () =>
    readdirSync(host.home, { recursive: true }).filter((name) => STAGED.test(name) && !/Default\//.test(name));
  await vi.waitFor(() => expect(left()).toEqual(["work/browser-downloads/sales.csv"]), 20_000);
}
