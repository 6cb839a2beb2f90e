/// <reference lib="dom" />

type Tone = "plain" | "good" | "warn" | "bad";

export interface Question {
  question: string;
  consequence: string;
  yes: string;
  needsHash?: boolean;
}

export const when = (iso: string): string =>
  new Date(iso).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

export function part<Kind extends HTMLElement = HTMLElement>(root: ParentNode, name: string): Kind {
  return root.querySelector(`[data-part="${name}"]`) as Kind;
}

export function clone(templateId: string): HTMLElement {
  const template = document.getElementById(templateId) as HTMLTemplateElement;
  return template.content.firstElementChild?.cloneNode(true) as HTMLElement;
}

// Rewriting the same text would drop a selection, and make a screen reader repeat itself.
export function setText(element: HTMLElement, text: string): void {
  if (element.textContent !== text) element.textContent = text;
}

export function setItems(list: HTMLElement, texts: readonly string[]): void {
  while (list.children.length > texts.length) list.lastElementChild?.remove();
  for (const [index, text] of texts.entries())
    setText((list.children[index] as HTMLElement | undefined) ?? list.appendChild(document.createElement("li")), text);
}

/** Keyboard focus that would be hidden with the element goes to `instead`. */
export function setHidden(element: HTMLElement, hidden: boolean, instead: HTMLElement): void {
  if (hidden && element.contains(document.activeElement)) instead.focus();
  element.hidden = hidden;
}

export function say(note: HTMLElement, text: string, tone: Tone = "plain"): void {
  note.dataset.tone = tone;
  setText(note, text);
}

/** Runs the work, and shows a failure in the note. */
export function attempt(note: HTMLElement, work: () => Promise<void>): void {
  say(note, "");
  work().catch((error: Error) => {
    say(note, error.message, "bad");
    note.scrollIntoView({ block: "nearest" });
  });
}

/** Runs the work once for a press or a double click. Meanwhile the button looks unusable, but keeps the focus. */
export function onPress(button: HTMLElement, note: HTMLElement, work: () => Promise<void>): void {
  // The second press would take the focus from where the first has put it.
  button.onmousedown = (event) => {
    if (event.detail > 1) event.preventDefault();
  };
  button.onclick = (event) => {
    event.preventDefault();
    if (event.detail > 1 || button.ariaDisabled === "true") return;
    if (button.getAttribute("type") !== "button" && button.closest("form")?.reportValidity() === false) return;
    button.ariaDisabled = "true";
    attempt(note, () => work().finally(() => (button.ariaDisabled = null)));
  };
}

/** Resolves with `undefined` for a no. */
export function confirm({
  question,
  consequence,
  yes,
  needsHash = false,
}: Question): Promise<{ hash?: string } | undefined> {
  const dialog = document.querySelector("dialog") as HTMLDialogElement;
  const hash = part<HTMLInputElement>(dialog, "hash");
  for (const [name, text] of Object.entries({ question, consequence, yes })) setText(part(dialog, name), text);
  part(dialog, "hash-field").hidden = hash.disabled = !needsHash;
  part(dialog, "cancel").onclick = () => dialog.close();
  hash.value = dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () =>
      resolve(
        dialog.returnValue === "yes"
          ? { hash: hash.value.toLowerCase().replace(/^.*:|\s/g, "") || undefined }
          : undefined,
      );
  });
}

export function copyOnClick(button: HTMLElement, source: HTMLElement): void {
  const label = button.textContent;
  const copy = async (): Promise<void> => {
    try {
      await navigator.clipboard.writeText(source.textContent);
      button.textContent = "Copied";
    } catch {
      // Browsers give the clipboard only to https and localhost.
      getSelection()?.selectAllChildren(source);
      button.textContent = "Selected: copy it now";
    }
    setTimeout(() => (button.textContent = label), 2000);
  };
  button.onclick = () => void copy();
}
