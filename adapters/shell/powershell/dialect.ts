import type { Platform } from "../../../ports/machine.js";
import { type Boot, type Dialect, type Script, SCRIPT_FD, type ScriptSource } from "../launch/dialect.js";
import { CODE_DIGITS } from "../launch/markers.js";
import { powerShellQuote as quote } from "../../process/windows-programs.js";
import accept from "./accept.ps1?raw";
import announce from "./announce.ps1?raw";
import exitCode from "./exit-code.ps1?raw";
import receive from "./receive.ps1?raw";
import rehearsal from "./rehearsal.ps1?raw";
import setUp from "./set-up.ps1?raw";

/** A script starts with its length in bytes, so that what follows on stdin is left for the command. */
const LENGTH_DIGITS = 10;

function open(source: ScriptSource): string {
  if (source === "stdin") return "[Console]::OpenStandardInput()";
  if (source === "descriptor") {
    const handle = `[Microsoft.Win32.SafeHandles.SafeFileHandle]::new([IntPtr]${SCRIPT_FD}, $true)`;
    return `[IO.FileStream]::new(${handle}, [IO.FileAccess]::Read)`;
  }
  return `[IO.FileStream]::new(${quote(source.file)}, 'Open', 'Read', 'Delete', 4096, 'DeleteOnClose')`;
}

/**
 * A file as a script block on one line, without its comments. So each of its lines must be a whole statement,
 * or open or close a block. It may hold no double quote, which Windows' two layers of quoting would disagree about.
 */
function block(file: string): string {
  const lines = file
    .split("\n")
    .map((line) => line.trim())
    .filter((line) => line !== "" && !line.startsWith("#"));
  return `{ ${lines.map((line) => (line.endsWith("{") ? line : `${line};`)).join(" ")} }`;
}

function bootstrap({ input, path, source, spare }: Boot, platform: Platform): string {
  const hasTerminal = input === "terminal";
  const separator = platform === "win32" ? ";" : ":";
  const run = (stream: string): string[] => [
    `$__command = & $__accept (& $__receive (${stream}) ${LENGTH_DIGITS})`,
    hasTerminal ? ". $__command" : ". $__command | Out-Default",
  ];
  return [
    `& ${block(setUp)} $${hasTerminal} '${separator}' @(${path.map(quote).join(", ")})`,
    `$__receive = ${block(receive)}`,
    `$__accept = ${block(accept)}`,
    `$__code = ${block(exitCode)}`,
    ...(spare ? [...run(`& ${block(rehearsal)} ${LENGTH_DIGITS}`), "& $__code"] : []),
    ...run(open(source)),
    "$__code = & $__code",
    ...(spare ? [`& ${block(announce)} $__code ${CODE_DIGITS}`] : []),
    "[Environment]::Exit($__code)",
  ].join("; ");
}

export function powerShellDialect(platform: Platform): Dialect {
  return {
    announcesEnd: true,
    args: (boot) => [
      ...(platform === "win32" ? ["-ExecutionPolicy", "Bypass"] : ["-Login"]),
      "-NoLogo",
      ...(boot.input === "closed" ? ["-NonInteractive"] : []),
      ...(boot.input === "terminal" ? [] : ["-InputFormat", "None"]),
      "-Command",
      bootstrap(boot, platform),
    ],
    script({ command, folder, marker }: Script) {
      const body = [marker === undefined ? "" : `\u001e${marker}\u001e`, folder, command].join("\0");
      return String(Buffer.byteLength(body)).padStart(LENGTH_DIGITS, "0") + body;
    },
  };
}
