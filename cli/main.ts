#!/usr/bin/env node
import { keepProgram } from "../adapters/system/keep-program.js";
import { codeOf, messageOf } from "../ports/failure.js";
import { sayError } from "./print/output.js";

async function main(args: string[]): Promise<number> {
  // The resident agent would otherwise hold the whole command-line parser in memory all day.
  if (args.length === 2 && args[0] === "run" && args[1] === "--foreground")
    return (await import("./foreground.js")).runInForeground();
  return (await import("./command-line.js")).runCommandLine(args);
}

function flushed(stream: NodeJS.WriteStream): Promise<unknown> {
  return new Promise((resolve) => stream.write("", resolve));
}

// A reader that has seen enough, such as `head`, is no failure.
for (const stream of [process.stdout, process.stderr]) {
  stream.on("error", (error) => {
    if (codeOf(error) !== "EPIPE" && codeOf(error) !== "EIO") throw error;
  });
}

keepProgram(import.meta.url);

void main(process.argv.slice(2))
  .catch((error: unknown) => {
    sayError(messageOf(error));
    return 1;
  })
  .then(async (code) => {
    await Promise.all([flushed(process.stdout), flushed(process.stderr)]);
    process.exit(code);
  });
