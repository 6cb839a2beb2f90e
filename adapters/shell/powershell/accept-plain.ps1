# Like accept.ps1, with only what Constrained Language Mode allows. It returns the command as text.
param($file, $lengthDigits)
$script = Get-Content -LiteralPath $file -Raw -Encoding UTF8 -ErrorAction Stop
Remove-Item -LiteralPath $file
$marker, $folder, $text = $script.Substring($lengthDigits) -split [char]0, 3
Microsoft.PowerShell.Management\Set-Location -LiteralPath $folder -ErrorAction Stop
Write-Host -NoNewline $marker
$global:ProgressPreference = 'SilentlyContinue'
$global:LASTEXITCODE = 0
$text += [string][char]10 * 2 + '$global:__succeeded = $?'
# The parser is out of reach, so the whole command waits for a table that `exit` would drop.
if ($text -match '\bexit\b') {
  $text = 'try { $global:__succeeded = $false; ' + $text + ' } finally { Start-Sleep -Milliseconds 310; '''' }'
}
$text
