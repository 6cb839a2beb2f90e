# Returns the bytes of the script on a stream. Its length comes first, so that the rest is left for the command.
param($stream, $lengthDigits)
$reader = [IO.BinaryReader]::new($stream)
$length = [int]('0' + [Text.Encoding]::UTF8.GetString($reader.ReadBytes($lengthDigits)))
$bytes = $reader.ReadBytes($length)
if ($stream -is [IO.FileStream] -or $stream -is [IO.MemoryStream]) { $reader.Dispose() }
if ($length -eq 0 -or $bytes.Length -ne $length) { exit 1 }
, $bytes
