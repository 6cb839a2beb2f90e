import type { Browser, BrowserAction, FieldInput, ListedElement } from "../../ports/browser.js";
import { Failure } from "../../ports/failure.js";
import type { Permit } from "../../ports/permit.js";

export interface Field {
  readonly element: ListedElement;
  readonly text: string;
}

const TOGGLES = ["checkbox", "radio", "switch"];
const ON = /^\s*(true|on|yes|checked)\s*$/i;
const OFF = /^\s*(false|off|no|unchecked)\s*$/i;

async function fillOne(
  browser: Browser,
  permit: Permit<"control">,
  element: ListedElement,
  input: FieldInput,
  action: BrowserAction,
): Promise<void> {
  if (!TOGGLES.includes(element.role)) return browser.fill(permit, element, input, action);
  const wanted = ON.test(input.text);
  if (!wanted && !OFF.test(input.text)) throw new Failure('That element takes no text, only "true" or "false".');
  const isChecked = async (): Promise<boolean | undefined> =>
    (await browser.elements(permit, action.signal)).content
      .find(({ id, name }) => id === element.id && name === element.name)
      ?.states.includes("checked");
  if ((await isChecked()) === wanted) return;
  if (element.role === "radio" && !wanted) throw new Failure("A radio button is cleared by choosing another.");
  await browser.click(permit, element, action);
  if ((await isChecked()) === !wanted) throw new Failure("It was clicked, but the page left it as it was.");
}

/** Fills the fields in order, and stops at the first that fails. */
export async function fillForm(
  browser: Browser,
  permit: Permit<"control">,
  fields: readonly Field[],
  submit: boolean,
  action: BrowserAction,
): Promise<void> {
  const endsInToggle = TOGGLES.includes(fields.at(-1)?.element.role ?? "");
  // A toggle that was already right has no focus, so Return is pressed in the last field that takes text.
  const sender = fields.findLast(({ element }) => !TOGGLES.includes(element.role));
  if (submit && !sender) throw new Failure("Nothing was done: submit needs a field that takes text. Click the button.");
  const endsForm = fields.length > 1;
  for (const [at, { element, text }] of fields.entries()) {
    const input = { text, submit: submit && at === fields.length - 1, endsForm };
    await fillOne(browser, permit, element, input, action).catch((error: unknown) => {
      if (!(error instanceof Failure) || !endsForm) throw error;
      const rest = `${at} before it ${at === 1 ? "was" : "were"} filled, and none after it`;
      throw new Failure(`Stopped at field ${at + 1} of ${fields.length}: ${rest}. For that field: ${error.message}`);
    });
  }
  if (submit && endsInToggle && sender)
    await browser.fill(permit, sender.element, { text: sender.text, submit, endsForm }, action);
}
