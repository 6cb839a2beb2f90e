# Shutting down takes longer than most commands, so a success is announced first, with the marker again.
param($code, $codeDigits)
if ($code -eq 0) {
  $end = $global:__marker + '0' * $codeDigits
  [Console]::Out.Write($end)
  [Console]::Error.Write($end)
}
