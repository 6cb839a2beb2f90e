import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { strToU8, zipSync } from "fflate";
import { put, scratch, which } from "./machine.js";
import { offlineChromiumScript } from "./offline-chromium.js";

/** What Chromium prints of a page. */
export function printed(html) {
  const folder = scratch();
  const chromium = put(join(folder, "chromium"), offlineChromiumScript(which("chromium")), { mode: 0o755 });
  const page = put(join(folder, "page.html"), `<!doctype html><meta charset="utf-8">${html}`);
  const flags = ["--headless", "--no-sandbox", "--no-pdf-header-footer", `--user-data-dir=${folder}/profile`];
  execFileSync(chromium, [...flags, `--print-to-pdf=${folder}/out.pdf`, page], {
    stdio: "ignore",
    env: { ...process.env, HOME: folder },
    timeout: 80_000,
  });
  return readFileSync(join(folder, "out.pdf"));
}

export const textAt = (y, text, x = 72) => `BT /F1 12 Tf ${x} ${y} Td (${text}) Tj ET\n`;

/** A PDF with these pages' drawing commands. F1 is Helvetica, and F2 a Japanese font that is only named. */
export function pdfOf(pages, { page = "", stream = "" } = {}) {
  const fonts =
    "/F1 <</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>> " +
    "/F2 <</Type/Font/Subtype/Type0/BaseFont/HeiseiMin-W3/Encoding/90ms-RKSJ-H/DescendantFonts[" +
    "<</Type/Font/Subtype/CIDFontType0/BaseFont/HeiseiMin-W3/FontDescriptor<</FontName/HeiseiMin-W3/Flags 6>>" +
    "/CIDSystemInfo<</Registry(Adobe)/Ordering(Japan1)/Supplement 2>>>>]>>";
  const objects = [
    "<</Type/Catalog/Pages 2 0 R>>",
    `<</Type/Pages/Count ${pages.length}/Kids[${pages.map((_, index) => `${3 + 2 * index} 0 R`).join(" ")}]>>`,
    ...pages.flatMap((content, index) => [
      `<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents ${4 + 2 * index} 0 R` +
        `/Resources<</Font<<${fonts}>>>>${page}>>`,
      `<</Length ${content.length}${stream}>>\nstream\n${content}\nendstream`,
    ]),
  ];
  let file = "%PDF-1.4\n";
  let table = `xref\n0 ${objects.length + 1}\n0000000000 65535 f \n`;
  for (const [index, object] of objects.entries()) {
    table += `${String(file.length).padStart(10, "0")} 00000 n \n`;
    file += `${index + 1} 0 obj\n${object}\nendobj\n`;
  }
  const trailer = `trailer\n<</Size ${objects.length + 1}/Root 1 0 R>>\nstartxref\n${file.length}\n%%EOF\n`;
  return Buffer.from(file + table + trailer, "latin1");
}

/** `parts` gives each linked part's XML by the type of its link. */
function officeOf(main, parts) {
  const links = (pairs) =>
    `<Relationships>${pairs
      .map(([type, target]) => `<Relationship Id="${type}" Type="urn:x/${type}" Target="${target}"/>`)
      .join("")}</Relationships>`;
  const files = {
    "_rels/.rels": links([["officeDocument", "/in/main.xml"]]),
    "in/main.xml": main,
    "in/_rels/main.xml.rels": links(Object.keys(parts).map((type) => [type, `${type}.xml`])),
    ...Object.fromEntries(Object.entries(parts).map(([type, xml]) => [`in/${type}.xml`, xml])),
  };
  const entries = Object.entries(files).map(([name, xml]) => [name, strToU8(xml)]);
  return Buffer.from(zipSync(Object.fromEntries(entries), { level: 0 }));
}

export const run = (text) => `<w:r><w:t>${text}</w:t></w:r>`;
export const docxOf = (body, parts = {}, prologue = "") =>
  officeOf(`${prologue}<w:document><w:body>${body}</w:body></w:document>`, parts);
export const xlsxOf = (rows, parts = {}) =>
  officeOf('<workbook><sheets><sheet name="Data" r:id="worksheet"/></sheets></workbook>', {
    worksheet: `<worksheet><sheetData>${rows}</sheetData></worksheet>`,
    ...parts,
  });
