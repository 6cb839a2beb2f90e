# Input, windows, the clipboard and opening things, for intentic-host.
function Open-Target($target) {
  $start = [Diagnostics.ProcessStartInfo]::new($target)
  $start.UseShellExecute = $true
  [void][Diagnostics.Process]::Start($start)
}
function Open-App($name) {
  try { Open-Target $name } catch {
    if ($_.Exception.GetBaseException().NativeErrorCode -ne 2) { throw }
    $app = try { Get-StartApps | Where-Object { $_.Name -eq $name } | Select-Object -First 1 } catch { $null }
    if (-not $app) { return 'missing' }
    Open-Target ('shell:AppsFolder\' + $app.AppID)
  }
}
function Get-Answer($verb, $text, [int[]]$numbers) {
  if ($verb -notlike 'open*') { [Desktop]::UseRealPixels() }
  if ($verb -like '*Clipboard') { Add-Type -AssemblyName System.Windows.Forms }
  switch ($verb) {
    'bounds' { [Desktop]::Numbers([Desktop]::Bounds()) }
    'monitors' { [Desktop]::Monitors() }
    'windows' { [Desktop]::Windows() }
    'focus' { [Desktop]::Focus($numbers[0]) }
    'move' { [Desktop]::Move($numbers[0], $numbers[1]) }
    'button' { [Desktop]::Button($numbers[0], $numbers[1] -eq 1) }
    'wheel' { [Desktop]::Wheel($numbers[0] -eq 1, $numbers[1]) }
    'type' { [Desktop]::Type($text) }
    'press' { [Desktop]::Press($numbers, $text) }
    'readClipboard' { [Desktop]::Encode([Windows.Forms.Clipboard]::GetText()) }
    'writeClipboard' {
      if ($text.Length -eq 0) { [Windows.Forms.Clipboard]::Clear() }
      else { [Windows.Forms.Clipboard]::SetText($text) }
    }
    'open' { Open-Target $text }
    'openApp' { Open-App $text }
  }
}
