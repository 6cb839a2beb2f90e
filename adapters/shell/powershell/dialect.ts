import type { Platform } from "../../../ports/machine.js";
import { type Boot, type Dialect, type Script, SCRIPT_FD, type ScriptSource } from "../launch/dialect.js";
import { CODE_DIGITS } from "../launch/markers.js";
import { powerShellQuote as quote } from "../../process/windows-programs.js";
import accept from "./accept.ps1?raw";
import acceptPlain from "./accept-plain.ps1?raw";
import announce from "./announce.ps1?raw";
import exitCode from "./exit-code.ps1?raw";
import freshPath from "./fresh-path.ps1?raw";
import ifPathChanged from "./if-path-changed.ps1?raw";
import receive from "./receive.ps1?raw";
import rehearsal from "./rehearsal.ps1?raw";
import setUp from "./set-up.ps1?raw";

/** A script starts with its length in bytes, so that what follows on stdin is left for the command. */
const LENGTH_DIGITS = 10;
/** What a shell exits with, before it reads its script, if a policy has put it in Constrained Language Mode. */
export const CONSTRAINED_EXIT = 0x434c4d;
const IS_CONSTRAINED = "$ExecutionContext.SessionState.LanguageMode -ne 'FullLanguage'";
/** For a command that is refused as a whole, as by a virus scanner, and so never notes how it went. */
const NOTE_REFUSAL = "if (-not $?) { $global:__succeeded = $false }";
/** Less for 5.1, which pads a table's rows to it, also in a file. */
const WIDTH = "$(if ($PSVersionTable.PSVersion.Major -gt 5) { 4096 } else { 512 })";

function open(source: ScriptSource): string {
  if (source === "stdin") return "[Console]::OpenStandardInput()";
  if (source === "descriptor") {
    const handle = `[Microsoft.Win32.SafeHandles.SafeFileHandle]::new([IntPtr]${SCRIPT_FD}, $true)`;
    return `[IO.FileStream]::new(${handle}, [IO.FileAccess]::Read)`;
  }
  // As strings, the options would be taken for a boolean, and in 5.1 the access would fit two constructors.
  const how = "'Open', [IO.FileAccess]::Read, 'Delete', 4096, [IO.FileOptions]::DeleteOnClose";
  return `[IO.FileStream]::new(${quote(source.file)}, ${how})`;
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

/** Runs the script in `file`, with only what Constrained Language Mode allows. */
export function plainBootstrap(file: string, input: Boot["input"]): string {
  // Out-String holds a line back until it ends, which would hide a job's question.
  const output = { closed: ` | Out-String -Stream -Width ${WIDTH}`, pipe: " | Out-Default", terminal: "" }[input];
  return [
    `try { & ${block(freshPath)} } catch {}`,
    `$__command = & ${block(acceptPlain)} ${quote(file)} ${LENGTH_DIGITS}`,
    "$global:__succeeded = $true",
    `Invoke-Expression $__command${output}`,
    NOTE_REFUSAL,
    `exit (& ${block(exitCode)})`,
  ].join("; ");
}

function bootstrap({ input, path, source, spare }: Boot, platform: Platform): string {
  const hasTerminal = input === "terminal";
  const windows = platform === "win32";
  const constrained = typeof source === "object" ? plainBootstrap(source.file, input) : `exit ${CONSTRAINED_EXIT}`;
  const run = (stream: string): string[] => [
    `$__command = & $__receive (${stream}) ${LENGTH_DIGITS}`,
    // Only now, since a spare shell may have waited through an installation.
    ...(windows ? ["try { & $__path } catch {}"] : []),
    "$__command = & $__accept $__command",
    hasTerminal ? ". $__command" : ". $__command | Out-Default",
    NOTE_REFUSAL,
  ];
  return [
    ...(windows
      ? [
          `if (${IS_CONSTRAINED}) { ${constrained} }`,
          `$__savedPath = ''; $__path = { & ${block(ifPathChanged)} ${block(freshPath)} }`,
        ]
      : []),
    `& ${block(setUp)} $${hasTerminal} '${windows ? ";" : ":"}' @(${path.map(quote).join(", ")}) ${WIDTH}`,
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

/** All that goes before the text to run. */
export function powerShellArguments(platform: Platform, input: Boot["input"]): string[] {
  return [
    ...(platform === "win32" ? ["-ExecutionPolicy", "Bypass"] : ["-Login"]),
    "-NoLogo",
    ...(input === "closed" ? ["-NonInteractive"] : []),
    ...(input === "terminal" ? [] : ["-InputFormat", "None"]),
    "-Command",
  ];
}

export function powerShellDialect(platform: Platform): Dialect {
  return {
    announcesEnd: true,
    args: (boot) => [...powerShellArguments(platform, boot.input), bootstrap(boot, platform)],
    script({ command, folder, marker }: Script) {
      const body = [marker === undefined ? "" : `\u001e${marker}\u001e`, folder, command].join("\0");
      return String(Buffer.byteLength(body)).padStart(LENGTH_DIGITS, "0") + body;
    },
  };
}
