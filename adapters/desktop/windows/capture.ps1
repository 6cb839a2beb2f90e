# Takes the screenshots that the owner has granted to intentic-host.
# Virus scanners may block a script that captures the screen, so this one does nothing else.
function Get-Answer($verb) {
  Add-Type -AssemblyName System.Drawing
  [Desktop]::UseRealPixels()
  $x, $y, $width, $height = [Desktop]::Bounds()
  if ($verb -ne 'capture') { return }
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
