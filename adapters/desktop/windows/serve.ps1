# The end of desktop.ps1 and of capture.ps1, which each define Get-Answer.
# Reads the C# as its first line, then answers one request a line: a verb, a text in base64, and numbers.
# Nothing that it reads after the first line is ever run as code.
$ErrorActionPreference = 'Stop'
$ProgressPreference = 'SilentlyContinue'
# Any other mode refuses Add-Type, and even the calls that read a request.
$mode = $ExecutionContext.SessionState.LanguageMode
if ($mode -ne 'FullLanguage') { "restricted $mode"; exit 1 }
function Decode($encoded) { [Text.Encoding]::UTF8.GetString([Convert]::FromBase64String($encoded)) }
$source = Decode ([Console]::In.ReadLine())
while ($null -ne ($line = [Console]::In.ReadLine())) {
  try {
    $fields = $line.Split(' ')
    # 5.1 refuses to compile while LIB names a folder that is gone.
    if ($source) { $env:LIB = $null; Add-Type -TypeDefinition $source; $source = $null }
    $answer = Get-Answer $fields[0] (Decode $fields[1]) ([int[]]@($fields | Select-Object -Skip 2))
    [Console]::Out.WriteLine('ok ' + $answer)
  } catch {
    $reason = [Text.Encoding]::UTF8.GetBytes($_.Exception.GetBaseException().Message)
    [Console]::Out.WriteLine('failed ' + [Convert]::ToBase64String($reason))
  }
}
