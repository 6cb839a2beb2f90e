# Makes the shell speak UTF-8, keeps its output plain and wide unless it has a terminal, and adds to PATH.
param($hasTerminal, $separator, $folders, $width)
$global:OutputEncoding = [Text.UTF8Encoding]::new($false)
try { [Console]::OutputEncoding = $OutputEncoding; [Console]::InputEncoding = $OutputEncoding } catch {}
if (-not $hasTerminal) {
  $global:ProgressPreference = 'SilentlyContinue'
  if (Test-Path variable:PSStyle) { $PSStyle.OutputRendering = 'PlainText' }
  # A table drops the columns that don't fit. Few rows keep so wide a console small in memory.
  $console = $Host.UI.RawUI
  try { $console.BufferSize = [Management.Automation.Host.Size]::new($width, $console.WindowSize.Height) } catch {}
}
foreach ($folder in $folders) {
  if (($env:PATH -split $separator) -notcontains $folder) { $env:PATH += $separator + $folder }
}
