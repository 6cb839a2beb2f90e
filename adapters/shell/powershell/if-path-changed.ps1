# Runs a block if the registry's PATH is not what this shell last saw. So a spare shell does that work while it waits.
param($update)
$saved = [Environment]::GetEnvironmentVariable('Path', 'Machine')
$saved += [Environment]::GetEnvironmentVariable('Path', 'User')
if ($saved -cne $global:__savedPath) { $global:__savedPath = $saved; & $update }
