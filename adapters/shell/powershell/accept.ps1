# Takes a script's bytes, moves to its folder, prints its marker, and returns its command as a script block.
$marker, $folder, $text = [Text.Encoding]::UTF8.GetString($args[0]).Split([char[]]@(0), 3)
Microsoft.PowerShell.Management\Set-Location -LiteralPath $folder -ErrorAction Stop
[Environment]::CurrentDirectory = $folder
$global:__marker = $marker
[Console]::Out.Write($marker)
[Console]::Error.Write($marker)
$Error.Clear()
$global:LASTEXITCODE = 0
$global:__succeeded = $true

$errors = $null
$tree = [Management.Automation.Language.Parser]::ParseInput($text, 'command', [ref]$null, [ref]$errors)
if ($errors) {
  foreach ($e in $errors) {
    [Console]::Error.WriteLine('ParserError: line ' + $e.Extent.StartLineNumber + ': ' + $e.Message)
  }
  exit 1
}
if ($tree.EndBlock.Unnamed) {
  # `exit` would drop a table whose columns are still being measured, which takes 300 ms, so it first waits for that.
  if ($text -match 'exit') {
    $exits = @($tree.FindAll({ $args[0] -is [Management.Automation.Language.ExitStatementAst] }, $false))
    [array]::Reverse($exits)
    foreach ($e in $exits) {
      $text = $text.Insert($e.Extent.EndOffset, ' } finally { [Threading.Thread]::Sleep(310); '''' }')
      $text = $text.Insert($e.Extent.StartOffset, 'try { ')
    }
  }
  # A last line notes whether the command's last statement succeeded.
  $text += [string][char]10 * 2 + '$global:__succeeded = $?'
}
[Management.Automation.Language.Parser]::ParseInput($text, 'command', [ref]$null, [ref]$errors).GetScriptBlock()
