# Most of a first command's time goes on compiling PowerShell itself, so a spare shell runs one while it waits.
# This returns a stream with the script of that command.
param($lengthDigits)
$body = [Text.Encoding]::UTF8.GetBytes([char]0 + $PWD.ProviderPath + [char]0 + 'echo a')
[IO.MemoryStream]::new([Text.Encoding]::UTF8.GetBytes($body.Length.ToString('d' + $lengthDigits)) + $body)
