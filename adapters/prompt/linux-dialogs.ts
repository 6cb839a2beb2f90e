import type { PromptAnswer } from "../../ports/prompt.js";
import { failureOf, type Programs } from "../desktop/common/programs.js";
import { answerNamed, escapeMarkup, HEADING, LONGEST_SHOWING_S, rowsOf, wrapped } from "./prompter.js";

interface Dialog {
  readonly program: string;
  fits(text: string): boolean;
  show(programs: Programs, text: string, signal: AbortSignal): Promise<PromptAnswer>;
}

const timeoutMs = LONGEST_SHOWING_S * 1000;
/** A service may have no locale, and both programs decode their text by it. */
const UTF8 = { LC_ALL: "C.UTF-8" };
/** Both would let a long word run off the edge. */
const COLUMNS = 80;
const NO_DISPLAY = /(open|connect to) display/i;

/** Its text view scrolls, and knows no markup, escapes or mnemonics. Enter presses "OK", so that button denies. */
const zenity: Dialog = {
  program: "zenity",
  fits: () => true,
  async show(programs, text, signal) {
    const result = await programs.attempt(
      "zenity",
      [
        "--text-info",
        `--title=${HEADING}`,
        "--width=800",
        `--height=${Math.min(640, 160 + 20 * rowsOf(text, COLUMNS))}`,
        "--font=monospace",
        "--ok-label=Deny",
        "--cancel-label=Not now",
        "--extra-button=Allow",
        `--timeout=${LONGEST_SHOWING_S}`,
      ],
      // A scroll bar that hides would not show that there is more to read.
      { input: wrapped(text, COLUMNS), env: { ...UTF8, GTK_OVERLAY_SCROLLING: "0" }, timeoutMs, signal },
    );
    if (result.code === 0) return "deny";
    if (result.code === 5) return "none";
    if (result.code !== 1 || NO_DISPLAY.test(result.stderr.toString())) throw failureOf("zenity", result);
    return answerNamed(result.stdout);
  },
};

/** Its questions answer by exit code and default to yes, so this is a menu. The marks keep typing from choosing. */
const kdialog: Dialog = {
  program: "kdialog",
  fits: (text) => rowsOf(text, COLUMNS) <= 20,
  async show(programs, text, signal) {
    // It reads a backslash as an escape.
    const label = `<pre align="left">${escapeMarkup(wrapped(text, COLUMNS)).replaceAll("\\", "&#92;")}</pre>`;
    const result = await programs.attempt(
      "kdialog",
      ["--title", HEADING, "--default", "✗ Deny", "--menu", label, "deny", "✗ Deny", "allow", "✓ Allow"],
      { env: UTF8, timeoutMs, signal },
    );
    if (result.code !== 0 && result.code !== 1) throw failureOf("kdialog", result);
    return answerNamed(result.stdout);
  },
};

export const installedDialogs = (programs: Programs): Dialog[] =>
  [zenity, kdialog].filter(({ program }) => programs.find(program));
