# Returns the exit code of the command that has just run.
if ($global:__succeeded) {
  0
} elseif ($global:LASTEXITCODE) {
  $global:LASTEXITCODE
} elseif ($Error.Count -and $Error[0].FullyQualifiedErrorId -like 'NativeCommandError*') {
  # PowerShell 5.1 counts a native program as failed if it wrote to a redirected stderr, which is no failure.
  0
} else {
  1
}
