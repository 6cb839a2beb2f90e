import * as z from "zod";

const MAX_COMMAND_CHARS = 1_000_000;

export const commandInput = z
  .string()
  .refine((command) => command.trim() !== "", "is empty")
  .refine(
    (command) => command.length <= MAX_COMMAND_CHARS,
    `is over ${MAX_COMMAND_CHARS} characters. Write it to a file and run that`,
  )
  .refine(
    (command) => !command.includes("\0"),
    "holds a NUL character, which no shell can read. Use an escape, such as printf '\\0'",
  );

export const cwdInput = z.string().optional().describe("Default: the first allowed folder");
