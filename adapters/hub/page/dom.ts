/// <reference lib="dom" />

export type Tone = "plain" | "good" | "bad";

export interface Question {
  question: string;
  consequence: string;
  yes: string;
  needsHash?: boolean;
}

export interface Dom {
  part<Kind extends HTMLElement = HTMLElement>(this: void, root: ParentNode, name: string): Kind;
  clone(this: void, templateId: string): HTMLElement;
  setText(this: void, element: HTMLElement, text: string): void;
  say(this: void, note: HTMLElement, text: string, tone?: Tone): void;
  /** Runs the work, and shows a failure in the note. */
  attempt(this: void, note: HTMLElement, work: () => Promise<void>): void;
  /** Resolves with `undefined` for a no. */
  confirm(this: void, question: Question): Promise<{ hash?: string } | undefined>;
  copyOnClick(this: void, button: HTMLElement, source: HTMLElement): void;
}

export function createDom(): Dom {
  const dom: Dom = {
    part: <Kind extends HTMLElement>(root: ParentNode, name: string) =>
      root.querySelector(`[data-part="${name}"]`) as Kind,

    clone: (templateId) =>
      (document.getElementById(templateId) as HTMLTemplateElement).content.firstElementChild?.cloneNode(
        true,
      ) as HTMLElement,

    // Rewriting the same text would drop a selection, and make a screen reader repeat itself.
    setText(element, text) {
      if (element.textContent !== text) element.textContent = text;
    },

    say(note, text, tone = "plain") {
      note.dataset.tone = tone;
      dom.setText(note, text);
    },

    attempt(note, work) {
      dom.say(note, "");
      work().catch((error: Error) => {
        dom.say(note, error.message, "bad");
        note.scrollIntoView({ block: "nearest" });
      });
    },

    confirm({ question, consequence, yes, needsHash = false }) {
      const dialog = document.querySelector("dialog") as HTMLDialogElement;
      const hash = dom.part<HTMLInputElement>(dialog, "hash");
      for (const [name, text] of Object.entries({ question, consequence, yes }))
        dom.setText(dom.part(dialog, name), text);
      dom.part(dialog, "hash-field").hidden = hash.disabled = !needsHash;
      dom.part(dialog, "cancel").onclick = () => dialog.close();
      hash.value = dialog.returnValue = "";
      dialog.showModal();
      return new Promise((resolve) => {
        dialog.onclose = () =>
          resolve(dialog.returnValue === "yes" ? { hash: hash.value.trim().toLowerCase() || undefined } : undefined);
      });
    },

    copyOnClick(button, source) {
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
    },
  };
  return dom;
}
