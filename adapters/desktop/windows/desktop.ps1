# Reads the C# as its first line, then answers one request a line: a verb, a text in base64, and numbers.
# Nothing that it reads after the first line is ever run as code.
$ErrorActionPreference = 'Stop'
$ProgressPreference = 'SilentlyContinue'
function Decode($encoded) { [Text.Encoding]::UTF8.GetString([Convert]::FromBase64String($encoded)) }
function Get-Screen {
  Add-Type -AssemblyName System.Drawing
  $x, $y, $width, $height = [Desktop]::Bounds()
  $bitmap = [Drawing.Bitmap]::new($width, $height, [Drawing.Imaging.PixelFormat]::Format24bppRgb)
  $graphics = [Drawing.Graphics]::FromImage($bitmap)
  try {
    try { $graphics.CopyFromScreen($x, $y, 0, 0, $bitmap.Size) }
    catch { throw 'Windows gave no picture. The screen may be locked, or an administrator prompt is showing.' }
    $png = [IO.MemoryStream]::new()
    $bitmap.Save($png, [Drawing.Imaging.ImageFormat]::Png)
    [Convert]::ToBase64String($png.ToArray())
  } finally { $graphics.Dispose(); $bitmap.Dispose() }
}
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
$source = Decode ([Console]::In.ReadLine())
while ($null -ne ($line = [Console]::In.ReadLine())) {
  try {
    $fields = $line.Split(' ')
    $text = Decode $fields[1]
    $numbers = [int[]]@($fields | Select-Object -Skip 2)
    if ($source) { Add-Type -TypeDefinition $source; $source = $null }
    if ($fields[0] -notlike 'open*') { [Desktop]::UseRealPixels() }
    if ($fields[0] -like '*Clipboard') { Add-Type -AssemblyName System.Windows.Forms }
    $answer = switch ($fields[0]) {
      'bounds' { [Desktop]::Numbers([Desktop]::Bounds()) }
      'capture' { Get-Screen }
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
    [Console]::Out.WriteLine('ok ' + $answer)
  } catch {
    $reason = [Text.Encoding]::UTF8.GetBytes($_.Exception.GetBaseException().Message)
    [Console]::Out.WriteLine('failed ' + [Convert]::ToBase64String($reason))
  }
}
