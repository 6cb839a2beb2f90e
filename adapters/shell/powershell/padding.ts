/** Longer than the spaces that any program leaves at the end of a line on purpose. */
const PADDING = / {64,}(\r)?/g;
const MAX_HELD = 4096;

/** PowerShell 5.1 pads a table's rows to the console's width, which is made wide. This takes that off one stream. */
export function paddingTrimmer(): (bytes: Buffer) => Buffer {
  let held = 0;
  return (bytes) => {
    const text = " ".repeat(held) + bytes.toString("latin1");
    held = 0;
    const trimmed = text.replace(PADDING, (run: string, end: string | undefined, at: number) => {
      if (end || at + run.length < text.length || run.length > MAX_HELD) return end || run;
      held = run.length;
      return "";
    });
    return Buffer.from(trimmed, "latin1");
  };
}
