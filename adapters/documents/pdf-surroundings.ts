// Imported before pdf.js, which looks at its surroundings as it loads.

/** What pdf.js warned of. It mends what it can, and tells of damage in no other way. */
export const warnings: Set<string> = new Set();
const MAX_WARNINGS = 1000;

function listen(warning: unknown): void {
  if (warnings.size < MAX_WARNINGS) warnings.add(String(warning));
}

// The agent's own output may be a protocol.
Object.assign(console, { log: listen, info: listen, warn: listen, error: listen });
// pdf.js leaves promises behind when it gives up on a damaged file.
process.on("unhandledRejection", listen);

const REPLACED = {
  // With these, pdf.js would load a native canvas, and could open files and addresses.
  process: undefined,
  require: undefined,
  fetch: undefined,
  navigator: { platform: "", userAgent: "" },
  // Without one, pdf.js takes a thread in the single binary for its own, and posts messages on it.
  window: {},
  // Made once at load, and used only for drawing.
  DOMMatrix: Object,
};
for (const [name, value] of Object.entries(REPLACED)) Object.defineProperty(globalThis, name, { value });
