# Makes the shell speak UTF-8, keeps its output plain unless it has a terminal, and adds folders to PATH.
param($hasTerminal, $separator, $folders)
$global:OutputEncoding = [Text.UTF8Encoding]::new($false)
try { [Console]::OutputEncoding = $OutputEncoding; [Console]::InputEncoding = $OutputEncoding } catch {}
if (-not $hasTerminal) {
  $global:ProgressPreference = 'SilentlyContinue'
  if (Test-Path variable:PSStyle) { $PSStyle.OutputRendering = 'PlainText' }
}
foreach ($folder in $folders) {
  if (($env:PATH -split $separator) -notcontains $folder) { $env:PATH += $separator + $folder }
}
