# Adds the folders that have joined the registry's PATH, each where a new terminal would have it.
$keys = 'HKLM:\SYSTEM\CurrentControlSet\Control\Session Manager\Environment', 'HKCU:\Environment'
$saved = @(Microsoft.PowerShell.Management\Get-ItemProperty -LiteralPath $keys -ErrorAction Ignore)
$wanted = ''
foreach ($key in $saved) { try { $wanted += ';' + $key.Path } catch {} }
# An installer may add a variable along with the folder that names it. Known ones are expanded already.
foreach ($match in [regex]::Matches($wanted, '%(\w+)%')) {
  $name = $match.Groups[1].Value
  foreach ($key in $saved) { try { if ($key.$name) { Set-Item -LiteralPath ('env:' + $name) $key.$name } } catch {} }
  if (Test-Path ('env:' + $name)) { $wanted = $wanted.Replace($match.Value, (Get-Item ('env:' + $name)).Value) }
}
$folders = $wanted.Split(';')
$path = ';' + ([string]$env:PATH).Trim(';') + ';'
$place = $path.Length - 1
for ($i = $folders.Length - 1; $i -ge 0; $i--) {
  if (-not $folders[$i]) { continue }
  $found = $path.ToUpperInvariant().IndexOf(';' + $folders[$i].ToUpperInvariant() + ';')
  if ($found -ge 0) { $place = $found } else { $path = $path.Insert($place, ';' + $folders[$i]) }
}
$env:PATH = $path.Trim(';')
