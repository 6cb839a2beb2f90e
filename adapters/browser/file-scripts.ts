/// <reference lib="dom" />
// These run inside pages, as part of page-scripts.ts.

const held = globalThis as { pieces?: Blob[]; files?: File[]; pdf?: Blob };

/** The file field that an element is, or is the label of. */
function fileFieldOf(element: Element): HTMLInputElement | undefined {
  const field = element instanceof HTMLLabelElement ? element.control : element;
  return field instanceof HTMLInputElement && field.type === "file" ? field : undefined;
}

/** Also drops what an upload that was cut short has left. */
export function beginUpload(this: Element): "one" | "many" | "folder" | "disabled" | "none" {
  [held.pieces, held.files] = [[], []];
  const field = fileFieldOf(this);
  if (!field) return "none";
  if (field.matches(":disabled")) return "disabled";
  return field.webkitdirectory ? "folder" : field.multiple ? "many" : "one";
}

export function addPiece(base64: string): void {
  const units = atob(base64);
  const bytes = new Uint8Array(units.length);
  for (let at = 0; at < units.length; at++) bytes[at] = units.charCodeAt(at);
  held.pieces?.push(new Blob([bytes]));
}

export function endFile(name: string, type: string): void {
  held.files?.push(new File(held.pieces?.splice(0) ?? [], name, { type }));
}

export function endUpload(this: Element): void {
  const transfer = new DataTransfer();
  for (const file of held.files?.splice(0) ?? []) transfer.items.add(file);
  const field = fileFieldOf(this) as HTMLInputElement;
  field.files = transfer.files;
  field.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  field.dispatchEvent(new Event("change", { bubbles: true }));
}

export function submitForm(this: Element): boolean {
  const form = fileFieldOf(this)?.form;
  if (!form) return false;
  // A field named "elements" or "requestSubmit" hides the form's own.
  const button = Array.from(document.querySelectorAll<HTMLButtonElement>("button,input")).find(
    (control) => control.form === form && control.type === "submit",
  );
  if (button) button.click();
  else HTMLFormElement.prototype.requestSubmit.call(form);
  return !button?.disabled;
}

export function typeOfChosen(this: HTMLInputElement): string {
  return this.files?.[0]?.type ?? "";
}

export function reveal(this: Element): void {
  this.scrollIntoView({ block: "nearest", inline: "nearest", behavior: "instant" });
}

/** Waits for what the page draws in answer to a new size or a scroll. */
export async function drawnViewport(): Promise<{ width: number; height: number; density: number }> {
  for (let frames = 0; frames < 2; frames++)
    await new Promise((resolve) => [requestAnimationFrame(resolve), setTimeout(resolve, 500)]);
  return { width: innerWidth, height: innerHeight, density: devicePixelRatio };
}

export function isPdf(): boolean {
  return document.contentType === "application/pdf";
}

/** The viewer keeps its copy to itself, so this asks the cache, and failing that the server. Resolves to the size. */
export async function fetchPdf(maxBytes: number): Promise<number | undefined> {
  try {
    const response = await fetch(location.href, { cache: "force-cache" });
    const isStillPdf = response.ok && !/^text\/html/i.test(response.headers.get("content-type") ?? "");
    const reader = isStillPdf ? response.body?.getReader() : undefined;
    if (!reader) return undefined;
    const parts: BlobPart[] = [];
    let size = 0;
    for (let part = await reader.read(); !part.done; part = await reader.read()) {
      parts.push(part.value);
      if ((size += part.value.length) > maxBytes) return reader.cancel().then(() => size);
    }
    held.pdf = new Blob(parts);
    return size;
  } catch {
    return undefined;
  }
}

export function pdfPiece(start: number, end: number): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.addEventListener("load", () => resolve((reader.result as string).replace(/^[^,]*,/, "")));
    reader.addEventListener("error", () => reject(reader.error));
    reader.readAsDataURL((held.pdf as Blob).slice(start, end));
  });
}
