import { execFileSync, spawnSync } from "node:child_process";
import { truncateSync } from "node:fs";
import { deflateSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { createDocuments } from "../../adapters/documents/documents.js";
import { docxOf, pdfOf, printed, run, textAt, xlsxOf } from "../support/documents.js";
import { FILE_HOSTS, realFiles } from "../support/files.js";
import { lacks } from "../support/machine.js";

/** Debian's own, which sees the libraries that Debian installs. */
const PYTHON = "/usr/bin/python3";
const lacksProducers = spawnSync(PYTHON, ["-c", "import docx, xlsxwriter"]).status !== 0 && !process.env.CI;
const python = (host, script) => execFileSync(PYTHON, ["-c", script], { cwd: host.folder });

const never = new AbortController().signal;
const documents = createDocuments();
const textsOf = async (bytes) => (await documents.read(bytes, never)).parts.map(({ text }) => text);
const dataOf = async (host, args) => (await host.call("read_file", args)).content[0].text;
const ole = (stream) =>
  Buffer.concat([Buffer.from("d0cf11e0a1b11ae1", "hex"), Buffer.alloc(1016), Buffer.from(stream, "utf16le")]);

describe("a PDF", () => {
  it("is not overwritten, extended or edited as text", async () => {
    const host = realFiles();
    host.put("a.pdf", "%PDF-1.4 total 5");
    for (const [tool, args] of [
      ["write_file", { content: "total 6" }],
      ["write_file", { content: "more", append: true }],
      ["edit_file", { edits: [{ oldText: "5", newText: "6" }] }],
    ])
      expect(await host.error(tool, { path: "a.pdf", ...args })).toContain("is a document");
  });

  it.skipIf(lacks("chromium"))("that Chromium printed reads as it looks, and a scan says that it is one", async () => {
    const host = realFiles();
    const rows = "<tr><td>Item<td>Price<tr><td>Crème brûlée<td>1,234.50 €";
    host.put(
      "a.PDF",
      printed(
        `<h1>Office résumé</h1><table cellpadding=12>${rows}</table>` +
          '<div style="break-before:page;columns:2">left one<br>left two<br>right one<br>right two</div>',
      ),
    );
    expect(await dataOf(host, { path: "a.PDF" })).toBe(
      "--- page 1 ---\nOffice résumé\nItem\tPrice\nCrème brûlée\t1,234.50 €\n" +
        "--- page 2 ---\nleft one\nleft two\nright one\nright two\n",
    );
    const paint = 'c.getContext("2d").fillText("Invoice", 9, 9); i.src = c.toDataURL(); c.remove()';
    host.put("scan.pdf", printed(`<canvas id=c></canvas><img id=i><script>${paint}</script>`));
    expect(await host.error("read_file", { path: "scan.pdf" })).toContain("is scanned");
    expect(await host.ok("search_files", { path: ".", pattern: "Invoice" })).toContain('(scanned): "scan.pdf"');
  });

  it("gives Japanese from a font that is only named, late headings first, and what was typed into a form", async () => {
    const page = "/Annots[<</Subtype/Widget/FT/Tx/T(Name)/V(Zo\\353)/Rect[0 0 9 9]>>]";
    const content = `BT /F2 12 Tf 72 600 Td <93FA967B8CEA> Tj ET\n${textAt(620, "Title")}`;
    expect(await textsOf(pdfOf([content], { page }))).toEqual(["Title\n日本語\n[Name: Zoë]"]);
  });

  it("keeps the lines of a turned page, and names the pages without text", async () => {
    const row = textAt(700, "b", 300) + textAt(700, "a") + textAt(686, "c");
    const { parts, gaps } = await documents.read(pdfOf([row, ""], { page: "/Rotate 90" }), never);
    expect(parts[0].text).toBe("a\tb\nc");
    expect(gaps).toEqual(["There is no text on page 2 (drawn or blank)."]);
  });

  it.skipIf(lacks("qpdf"))("is refused as encrypted only when opening it takes a password", async () => {
    const host = realFiles();
    host.put("plain.pdf", pdfOf([textAt(700, "secret")]));
    for (const [name, password] of Object.entries({ "locked.pdf": "word", "open.pdf": "" }))
      execFileSync("qpdf", ["--encrypt", password, "owner", "256", "--", host.at("plain.pdf"), host.at(name)]);
    expect(await host.error("read_file", { path: "locked.pdf" })).toContain("is encrypted");
    expect(await dataOf(host, { path: "open.pdf" })).toContain("secret");
  });

  it("says so when only some of it is damaged", async () => {
    const whole = pdfOf([textAt(700, "one"), textAt(700, "two")]).toString("latin1");
    const { parts, gaps } = await documents.read(Buffer.from(whole.replace("6 0 obj", "x x xxx"), "latin1"), never);
    expect(parts[0].text).toBe("one");
    expect(gaps[0]).toContain("damaged");
  });
});

describe("a docx", () => {
  it.skipIf(lacksProducers)("from python-docx has its lists, table rows, pages and header", async () => {
    const host = realFiles();
    python(
      host,
      `import docx
d = docx.Document()
d.sections[0].header.paragraphs[0].text = "Draft"
d.add_heading("Café 日本語 <&>")
for t in ["one", "two"]: d.add_paragraph(t, style="List Number")
d.add_paragraph("dot", style="List Bullet")
d.add_page_break()
for c, t in zip(d.add_table(2, 2)._cells, ["a", "b\\nc", "", "d"]): c.text = t
d.save("a.DOCX")`,
    );
    expect(await dataOf(host, { path: "a.DOCX" })).toBe(
      "--- page 1 ---\nCafé 日本語 <&>\n1. one\n2. two\n• dot\n--- page 2 ---\na\tb c\n\td\n--- headers ---\nDraft\n",
    );
  });

  it("leaves out what was deleted or hidden, keeps a paragraph whole, and counts a break once", async () => {
    const seen = "<w:r><w:lastRenderedPageBreak/></w:r>";
    const body =
      `<w:p><w:del>${run("old")}</w:del><w:ins>${run("new")}</w:ins><w:r><w:rPr><w:vanish/></w:rPr><w:t>x</w:t></w:r>` +
      `<w:r><w:instrText>PAGE</w:instrText><w:footnoteReference w:id="7"/><w:br w:type="page"/></w:r></w:p>` +
      `<w:p>${seen}${run("over ")}${seen}${run("the edge")}</w:p><w:p>${run("end")}</w:p>`;
    const footnotes = `<w:footnotes><w:footnote w:id="7"><w:p>${run("why")}</w:p></w:footnote></w:footnotes>`;
    expect(await textsOf(docxOf(body, { footnotes }))).toEqual([
      "new[footnote 1]",
      "over the edge",
      "end",
      "[footnote 1] why",
    ]);
  });

  it("can't bring in another file through an entity", async () => {
    const host = realFiles();
    host.put("other", "private words");
    const entity = `<!DOCTYPE d [<!ENTITY x SYSTEM "file://${host.at("other")}">]>`;
    host.put("a.docx", docxOf(`<w:p>${run("&x;")}</w:p>`, {}, entity));
    expect(await host.error("read_file", { path: "a.docx" })).toContain("is damaged");
  });
});

describe("an xlsx", () => {
  it.skipIf(lacksProducers).each(["False", "True"])("shows cells as formatted (dates from 1904: %s)", async (mac) => {
    const host = realFiles();
    python(
      host,
      `import xlsxwriter, datetime
b = xlsxwriter.Workbook("a.xlsx", {"date_1904": ${mac}})
s = b.add_worksheet("Coûts")
f = lambda code: b.add_format({"num_format": code})
s.write_row(0, 0, ["東京", 0.1 + 0.2, 123456789012345, True, "two\\nlines"])
s.write_datetime(2, 0, datetime.date(2024, 2, 29), f(14))
s.write_datetime(2, 1, datetime.datetime(2024, 3, 1, 14, 5), f("d mmm yyyy hh:mm"))
s.write(2, 3, 1234.5, f('#,##0.00 "€"'))
s.write(2, 4, 0.256, f("0.0%"))
s.write_formula(2, 5, "=D3*2", f("00000"), 2469)
b.add_worksheet("Old").hide()
b.close()`,
    );
    expect(await dataOf(host, { path: "a.xlsx" })).toBe(
      '--- sheet "Coûts" ---\n1\t東京\t0.3\t123456789012345\tTRUE\ttwo lines\n' +
        '3\t2024-02-29\t1 Mar 2024 14:05\t\t1,234.50 €\t25.6%\t02469\n--- sheet "Old" (hidden) ---\n',
    );
  });

  it("shows a formula that has no result, and says so", async () => {
    const { parts, gaps } = await documents.read(xlsxOf("<row><c><v>2</v></c><c><f>A1*2</f><v/></c></row>"), never);
    expect([parts[0].text, gaps.length]).toEqual(["1\t2\t=A1*2", 1]);
  });
});

describe.each(FILE_HOSTS)("the tools on %s", (_, start) => {
  it("name a match's page, at the line that read_file takes, and leave hidden documents out", async () => {
    const host = start();
    const pdf = pdfOf([textAt(700, "first"), textAt(700, "before") + textAt(686, "a needle")]);
    for (const name of ["a.PDF", "secret.pdf"]) host.put(name, pdf);
    host.put("b.xlsx", xlsxOf('<row r="9"><c r="B9" t="inlineStr"><is><t>needle</t></is></c></row>'));
    host.put("c.pdf", "<p>needle</p>");
    host.put("secret.docx", ole("EncryptedPackage"));
    await host.setLimits({ all: { hide: ["secret.*"] } });
    expect(await host.ok("search_files", { path: ".", pattern: "needle|page|Font" })).toBe(
      'a.PDF:5:[page 2] a needle\nb.xlsx:2:[sheet "Data"] 9\t\tneedle\nc.pdf:1:<p>needle</p>',
    );
    expect(await host.ok("search_files", { path: "a.PDF", pattern: "needle" })).toBe("a.PDF:5:[page 2] a needle");
    expect(await host.ok("search_files", { path: ".", pattern: "needle", glob: "*.xlsx" })).toMatch(/^b.xlsx[^\n]*$/);
    expect(await host.ok("read_file", { path: "a.PDF", offset: 5 })).toMatch(/^a needle\n+This starts in page 2\./);
    expect(await dataOf(host, { path: "a.PDF", tail: 1 })).toBe("a needle\n");
    expect(await dataOf(host, { path: "a.PDF", encoding: "base64" })).toBe(pdf.toString("base64"));
    await host.error("edit_file", { path: "a.PDF", edits: [{ oldText: "first", newText: "last" }] });
    expect(host.bytes("a.PDF")).toEqual(pdf);
  });

  it("say why a document can't be read", async () => {
    const host = start();
    const docx = docxOf(`<w:p>${run("1000")}</w:p>`);
    for (const [path, bytes, why] of [
      ["a.xlsx", ole("EncryptedPackage"), "is encrypted"],
      ["b.docx", ole("WordDocument"), "old Office format"],
      ["c.docx", docx.subarray(0, 300), "is damaged"],
      ["d.docx", Buffer.from(docx.toString("latin1").replace("1000", "9000"), "latin1"), "is damaged"],
      ["e.pdf", pdfOf([textAt(700, "x")]).subarray(0, 200), "is damaged"],
    ]) {
      host.put(path, bytes);
      expect(await host.error("read_file", { path })).toContain(why);
    }
    const answer = await host.ok("search_files", { path: ".", pattern: "x" });
    expect(answer).toContain('Skipped 1 document (encrypted): "a.xlsx".');
    expect(answer).toContain('Skipped 3 documents (damaged): "c.docx", "d.docx", "e.pdf".');
  });

  it("page through a long sheet without losing a row", async () => {
    const host = start();
    const numbers = Array.from({ length: 9000 }, (_, index) => index + 1);
    host.put("a.xlsx", xlsxOf(numbers.map((number) => `<row><c><v>${number}</v></c></row>`).join("")));
    const pages = [];
    for (let offset = 1; offset;) {
      const [data, note] = (await host.call("read_file", { path: "a.xlsx", offset })).content;
      pages.push(data.text);
      offset = Number(/Continue with offset (\d+)/.exec(note.text)?.[1]);
    }
    expect(pages).toHaveLength(3);
    expect(pages.join("")).toBe(`--- sheet "Data" ---\n${numbers.map((n) => `${n}\t${n}\n`).join("")}`);
  });

  it("name node_modules and .git in a deep listing without entering them", async () => {
    const host = start();
    for (const name of [".git/HEAD", "app/node_modules/x/index.js"]) host.put(name, "");
    const [data, note] = (await host.call("list_dir", { path: ".", depth: 5 })).content;
    expect(JSON.parse(data.text).map(({ name }) => name)).toEqual([".git", "app", "app/node_modules"]);
    expect(note.text).toContain('Not entered: ".git", "app/node_modules".');
    expect(await host.ok("list_dir", { path: "app/node_modules", depth: 2 })).toContain("x/index.js");
    expect(await host.ok("list_dir", { path: "." })).not.toContain("Not entered");
  });
});

it("searches documents among many files, where binary ones are not checked", async () => {
  const host = realFiles();
  for (let index = 0; index < 510; index++) host.put(`many/${index}`, "");
  host.put("a.txt", "needle");
  host.put("b.Docx", docxOf(`<w:p>${run("needle")}</w:p>`));
  expect(await host.ok("search_files", { path: ".", pattern: "needle" })).toContain("b.Docx:2:[page 1] needle");
});

describe("limits", () => {
  it("refuse a large file, and one that unpacks to too much", async () => {
    const host = realFiles();
    host.put("a.pdf", pdfOf([""]));
    truncateSync(host.at("a.pdf"), 101 * 1024 * 1024);
    expect(await host.error("read_file", { path: "a.pdf" })).toContain("more than 100 MiB");
    const docx = docxOf("");
    docx.writeUInt32LE(300 * 1024 * 1024, docx.indexOf("PK\x01\x02") + 24);
    expect((await documents.read(docx, never)).reason).toContain("unpacks to more than 256 MiB");
  });

  it("end a parser that takes too long or too much memory, and keep the text before a cut", async () => {
    const pdf = pdfOf([textAt(700, "one"), textAt(700, "two"), textAt(700, "three")]);
    expect((await createDocuments({ ms: 1 }).read(pdf, never)).reason).toContain("takes more than 0.001 s");
    const packed = deflateSync(Buffer.alloc(100e6, " "), { level: 1 }).toString("latin1");
    const swelling = pdfOf([packed], { stream: "/Filter/FlateDecode" });
    expect((await createDocuments({ memory: 2 ** 24 }).read(swelling, never)).reason).toContain("16 MiB of memory");
    const { parts, gaps } = await createDocuments({ chars: 5 }).read(pdf, never);
    expect(parts.map(({ text }) => text)).toEqual(["one", "tw"]);
    expect(gaps).toEqual(["The file has more than 5 characters, so its text stops in page 2."]);
  });

  it("let a call be stopped, and the next one go on", async () => {
    const stopper = new AbortController();
    const stopped = documents.read(pdfOf([textAt(700, "stopped")]), stopper.signal);
    const next = textsOf(pdfOf([textAt(700, "next")]));
    setImmediate(() => stopper.abort(new Error("paused")));
    await expect(stopped).rejects.toThrow("paused");
    expect(await next).toEqual(["next"]);
  });
});
