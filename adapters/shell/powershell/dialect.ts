import type { Platform } from "../../../ports/machine.js";
import { type Boot, type Dialect, type Script, SCRIPT_FD, type ScriptSource } from "../launch/dialect.js";
import { CODE_DIGITS } from "../launch/markers.js";
import { powerShellQuote as quote } from "../../process/windows-programs.js";

/** A script starts with its length in bytes, so that what follows on stdin is left for the command. */
const LENGTH_DIGITS = 10;

function open(source: ScriptSource): string {
  if (source === "stdin") return "[Console]::OpenStandardInput()";
  if (source === "descriptor")
    return `[IO.FileStream]::new([Microsoft.Win32.SafeHandles.SafeFileHandle]::new([IntPtr]${SCRIPT_FD}, $true), [IO.FileAccess]::Read)`;
  return `[IO.FileStream]::new(${quote(source.file)}, 'Open', 'Read', 'Delete', 4096, 'DeleteOnClose')`;
}

/**
 * Parses a command, and adds a last line that notes whether its last statement succeeded.
 * `exit` would drop a table whose columns are still being measured, which takes 300 ms, so it first waits for that.
 */
const COMPILE = [
  "param($text)",
  "$errors = $null",
  "$tree = [Management.Automation.Language.Parser]::ParseInput($text, 'command', [ref]$null, [ref]$errors)",
  "if ($errors) { foreach ($e in $errors) { [Console]::Error.WriteLine('ParserError: line ' + $e.Extent.StartLineNumber + ': ' + $e.Message) }; exit 1 }",
  "if ($tree.EndBlock.Unnamed) { if ($text -match 'exit') { $exits = @($tree.FindAll({ $args[0] -is [Management.Automation.Language.ExitStatementAst] }, $false)); [array]::Reverse($exits)",
  "foreach ($e in $exits) { $text = $text.Insert($e.Extent.EndOffset, ' } finally { [Threading.Thread]::Sleep(310); '''' }').Insert($e.Extent.StartOffset, 'try { ') } }",
  "$text += [string][char]10 * 2 + '$global:__succeeded = $?' }",
  "[Management.Automation.Language.Parser]::ParseInput($text, 'command', [ref]$null, [ref]$errors).GetScriptBlock()",
].join("; ");

/** The exit code. 5.1 counts a native program as failed if it wrote to a redirected stderr, which is no failure. */
const EXIT_CODE = [
  "if ($global:__succeeded) { 0 } elseif ($global:LASTEXITCODE) { $global:LASTEXITCODE }",
  "elseif ($Error.Count -and $Error[0].FullyQualifiedErrorId -like 'NativeCommandError*') { 0 } else { 1 }",
].join(" ");

/** Shutting down takes longer than most commands, so a success is announced first, with the marker again. */
const ANNOUNCE = `if ($args[0] -eq 0) { $end = $global:__marker + '${"0".repeat(CODE_DIGITS)}'; [Console]::Out.Write($end); [Console]::Error.Write($end) }`;

/** Takes a script's bytes, moves to its folder, prints its marker, and returns its command. */
const ACCEPT = [
  "$marker, $folder, $command = [Text.Encoding]::UTF8.GetString($args[0]).Split([char[]]@(0), 3)",
  String.raw`Microsoft.PowerShell.Management\Set-Location -LiteralPath $folder -ErrorAction Stop`,
  "[Environment]::CurrentDirectory = $folder",
  "$global:__marker = $marker",
  "[Console]::Out.Write($marker)",
  "[Console]::Error.Write($marker)",
  "$Error.Clear()",
  "$global:LASTEXITCODE = 0",
  "$global:__succeeded = $true",
  `& { ${COMPILE} } $command`,
].join("; ");

function setUp({ path, input }: Boot, platform: Platform): string {
  const separator = platform === "win32" ? ";" : ":";
  return [
    "$global:OutputEncoding = [Text.UTF8Encoding]::new($false)",
    "try { [Console]::OutputEncoding = $OutputEncoding; [Console]::InputEncoding = $OutputEncoding } catch {}",
    ...(input === "terminal"
      ? []
      : [
          "$global:ProgressPreference = 'SilentlyContinue'",
          "if (Test-Path variable:PSStyle) { $PSStyle.OutputRendering = 'PlainText' }",
        ]),
    `foreach ($folder in @(${path.map(quote).join(", ")})) { if (($env:PATH -split '${separator}') -notcontains $folder) { $env:PATH += '${separator}' + $folder } }`,
  ].join("; ");
}

/** Takes a stream, and returns the bytes of the script on it. */
const RECEIVE = [
  "$reader = [IO.BinaryReader]::new($args[0])",
  `$length = [int]('0' + [Text.Encoding]::UTF8.GetString($reader.ReadBytes(${LENGTH_DIGITS})))`,
  "$bytes = $reader.ReadBytes($length)",
  "if ($args[0] -is [IO.FileStream] -or $args[0] -is [IO.MemoryStream]) { $reader.Dispose() }",
  "if ($length -eq 0 -or $bytes.Length -ne $length) { exit 1 }",
  ", $bytes",
].join("; ");

/** Most of a first command's time goes on compiling PowerShell itself, so a spare shell runs one while it waits. */
const REHEARSAL = `[Text.Encoding]::UTF8.GetBytes([char]0 + $PWD.ProviderPath + [char]0 + 'echo a')`;

/** It holds no double quote, which Windows' two layers of quoting would disagree about. */
function bootstrap(boot: Boot, platform: Platform): string {
  const run = (stream: string): string =>
    `$__command = & $__accept (& $__receive (${stream})); . $__command${boot.input === "terminal" ? "" : " | Out-Default"}`;
  const rehearsal = `& { $b = ${REHEARSAL}; [IO.MemoryStream]::new([Text.Encoding]::UTF8.GetBytes($b.Length.ToString('d${LENGTH_DIGITS}')) + $b) }`;
  return [
    `& { ${setUp(boot, platform)} }`,
    `$__receive = { ${RECEIVE} }`,
    `$__accept = { ${ACCEPT} }`,
    `$__code = { ${EXIT_CODE} }`,
    ...(boot.spare ? [run(rehearsal), "& $__code"] : []),
    run(open(boot.source)),
    "$__code = & $__code",
    ...(boot.spare ? [`& { ${ANNOUNCE} } $__code`] : []),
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
