# Reads a heading and a text in base64, and the seconds to wait, and prints the name of the button that was pressed.
# Nothing that it reads is run as code. Given no input, it only checks that a dialog could be shown.
$ErrorActionPreference = 'Stop'
$ProgressPreference = 'SilentlyContinue'
function Decode($encoded) { [Text.Encoding]::UTF8.GetString([Convert]::FromBase64String($encoded)) }
function New-Button($label, $result) {
  [Windows.Forms.Button]@{ Text = $label; DialogResult = $result; AutoSize = $true; UseMnemonic = $false }
}
try {
  $mode = $ExecutionContext.SessionState.LanguageMode
  if ($mode -ne 'FullLanguage') { throw "A policy holds it to $mode mode." }
  Add-Type -AssemblyName System.Windows.Forms, System.Drawing
  if (-not [Environment]::UserInteractive) { throw 'This session has no desktop.' }
  $request = [Console]::In.ReadLine()
  if (-not $request) { exit 0 }
  $heading, $text, $seconds = $request.Split(' ')

  $form = [Windows.Forms.Form]@{
    Text = (Decode $heading); Width = 720; Height = 420; StartPosition = 'CenterScreen'; TopMost = $true
  }
  $view = [Windows.Forms.TextBox]@{ Multiline = $true; ReadOnly = $true; ScrollBars = 'Vertical'; Dock = 'Fill' }
  # A missing font must not cost the question.
  try { $view.Font = [Drawing.Font]::new('Consolas', 10) } catch {}
  $view.Text = (Decode $text).Replace("`n", "`r`n")
  $view.Select(0, 0)
  $deny = New-Button 'Deny' 'No'
  $later = New-Button 'Not now' 'Cancel'
  $allow = New-Button 'Allow' 'Yes'
  $row = [Windows.Forms.FlowLayoutPanel]@{ Dock = 'Bottom'; FlowDirection = 'RightToLeft'; AutoSize = $true }
  $row.Controls.AddRange(@($deny, $later, $allow))
  $form.Controls.AddRange(@($view, $row))
  $form.AcceptButton = $deny
  $form.CancelButton = $later
  $timer = [Windows.Forms.Timer]@{ Interval = 1000 * [int]$seconds }
  $timer.add_Tick({ $form.Close() })
  $timer.Start()

  # This process was started hidden, and Windows applies that to the first window that it shows.
  $form.Show()
  $form.Hide()
  switch ([string]$form.ShowDialog()) {
    'Yes' { [Console]::Out.WriteLine('allow') }
    'No' { [Console]::Out.WriteLine('deny') }
  }
} catch {
  Write-Output $_.Exception.Message
  exit 1
}
