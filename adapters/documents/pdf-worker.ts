// Runs in a thread of its own.
import { warnings } from "./pdf-surroundings.js";
import "pdfjs-dist/legacy/build/pdf.worker.mjs";
import { getDocument, type PDFPageProxy, Util } from "pdfjs-dist/legacy/build/pdf.mjs";
import packedMaps from "../../node_modules/pdfjs-dist/cmaps?folder";
import { DAMAGED, encrypted, inOneCell, NotReadable, type Tell } from "./parsing.js";
import { pageText } from "./pdf-layout.js";
import { serve } from "./thread.js";

const SIGNS_OF_DAMAGE = /Indexing all PDF objects|Invalid stream|ignoring (?:errors|XObject|sub-stream)|flate stream/i;
const MAX_PAGES_NAMED = 10;

/** Many Chinese, Japanese and Korean PDFs only name the table that turns their codes into characters. */
class BundledMaps {
  static #maps: Map<string, string> | undefined;

  async fetch({ name }: { name: string }): Promise<{ cMapData: Uint8Array; isCompressed: boolean }> {
    BundledMaps.#maps ??= new Map(JSON.parse(packedMaps) as [string, string][]);
    const map = BundledMaps.#maps.get(`${name}.bcmap`);
    if (map === undefined) throw new Error("Unknown character map.");
    return { cMapData: new Uint8Array(Buffer.from(map, "base64")), isCompressed: true };
  }
}

interface Annotation {
  readonly subtype: string;
  readonly hidden?: boolean;
  readonly fieldName?: string;
  readonly alternativeText?: string;
  readonly fieldValue?: string | string[] | null;
  readonly contentsObj?: { readonly str: string };
}

/** What was typed into a form or onto the page is kept apart from the page's own text. */
function annotationLine({ subtype, hidden, fieldName, alternativeText, fieldValue, contentsObj }: Annotation): string {
  const value = [fieldValue ?? []].flat().join(", ");
  if (hidden || subtype === "Link" || subtype === "Popup") return "";
  if (subtype === "Widget") return value && inOneCell(`[${alternativeText || fieldName}: ${value}]`);
  return contentsObj?.str ? inOneCell(`[Note: ${contentsObj.str}]`) : "";
}

async function textOf(page: PDFPageProxy): Promise<string> {
  const upright = page.getViewport({ scale: 1 }).transform;
  const runs = (await page.getTextContent()).items
    .filter((item) => "str" in item)
    .map((item) => ({ ...item, transform: Util.transform(upright, item.transform) as number[] }));
  const typed = ((await page.getAnnotations()) as Annotation[]).map(annotationLine);
  page.cleanup();
  return [pageText(runs), ...new Set(typed)].filter(Boolean).join("\n");
}

function pagesNamed(pages: readonly number[]): string {
  const more = pages.length > MAX_PAGES_NAMED ? ` and ${pages.length - MAX_PAGES_NAMED} more` : "";
  return `${pages.length === 1 ? "page" : "pages"} ${pages.slice(0, MAX_PAGES_NAMED).join(", ")}${more}`;
}

async function readPdf(data: Uint8Array, tell: Tell): Promise<void> {
  warnings.clear();
  // A picture is a stream, and the description of a stream is never packed or encrypted.
  const hasPictures = /\/Subtype\s*\/Image/.test(Buffer.from(data.buffer).toString("latin1"));
  const task = getDocument({
    data,
    CMapReaderFactory: BundledMaps,
    useWorkerFetch: false,
    useWasm: false,
    useSystemFonts: false,
    disableFontFace: true,
    isEvalSupported: false,
  });
  try {
    const pdf = await task.promise.catch((error: Error) => {
      throw error.name === "PasswordException" || /encryption/i.test(error.message) ? encrypted() : error;
    });
    const blank: number[] = [];
    const broken: number[] = [];
    for (let number = 1; number <= pdf.numPages; number++) {
      const text = await pdf
        .getPage(number)
        .then(textOf)
        .catch(() => void broken.push(number));
      if (text === "") blank.push(number);
      tell({ part: { name: `page ${number}`, text: text ?? "" } });
    }
    const damaged = broken.length > 0 || [...warnings].some((warning) => SIGNS_OF_DAMAGE.test(warning));
    if (blank.length + broken.length === pdf.numPages) {
      if (damaged) throw new NotReadable(DAMAGED.fault, DAMAGED.reason);
      throw hasPictures
        ? new NotReadable("scanned", "is scanned: its pages are pictures with no text, and need OCR")
        : new NotReadable("without text", "has no text: its pages are blank or drawn");
    }
    if (damaged)
      tell({
        gap: `The file is damaged, so text may be missing${broken.length > 0 ? ` on ${pagesNamed(broken)}` : ""}.`,
      });
    if (blank.length > 0)
      tell({ gap: `There is no text on ${pagesNamed(blank)} (${hasPictures ? "scanned" : "drawn"} or blank).` });
  } finally {
    await task.destroy();
  }
}

serve(readPdf);
