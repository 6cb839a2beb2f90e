import { printable } from "../../adapters/text/printable.js";
import type { Environment } from "../../ports/machine.js";
import type { Phase, SetupProgress } from "../../domain/owner/setup.js";

interface Screen {
  readonly isTTY?: boolean;
  readonly columns?: number;
  write(text: string): unknown;
}

const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const CLEAR_LINE = "\r\u001b[2K";

function inLines(print: (phase: Phase, message: string) => void): SetupProgress {
  return {
    note: print,
    async step(phase, doing, work, done) {
      print(phase, doing);
      const result = await work();
      print(phase, done(result));
      return result;
    },
  };
}

function onTerminal(screen: Screen, colour: boolean): SetupProgress {
  const mark = (symbol: string, code: number): string => (colour ? `\u001b[${code}m${symbol}\u001b[0m` : symbol);
  screen.write("Connecting this computer\n");
  return {
    note: (_phase, message) => screen.write(`  ${printable(message)}\n`),
    async step(_phase, doing, work, done) {
      let frame = 0;
      // A line that wraps could not be redrawn.
      const label = printable(doing).slice(0, (screen.columns || 80) - 3);
      const spinner = setInterval(
        () => screen.write(`${CLEAR_LINE}${SPINNER[frame++ % SPINNER.length]} ${label}`),
        100,
      );
      let outcome = `${mark("✗", 31)} ${label}`;
      try {
        const result = await work();
        outcome = `${mark("✓", 32)} ${printable(done(result))}`;
        return result;
      } finally {
        clearInterval(spinner);
        screen.write(`${CLEAR_LINE}${outcome}\n`);
      }
    },
  };
}

export function setupProgress(env: Environment, screen: Screen): SetupProgress {
  const ui = env["INTENTIC_UI"]?.trim().toLowerCase();
  const plain = ui === "plain" || env["INTENTIC_PLAIN"]?.trim() === "1";
  if (ui === "nested" && !plain) return inLines((_phase, message) => screen.write(`    ${printable(message)}\n`));
  if (plain || !screen.isTTY || env["TERM"] === "dumb")
    return inLines((phase, message) => screen.write(`intentic: [${phase}] ${printable(message)}\n`));
  return onTerminal(screen, !env["NO_COLOR"]);
}
