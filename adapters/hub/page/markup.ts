import { FOLDERS_LABEL, SWITCH_LABELS, SWITCHES, type Switch } from "../../protocol/contract.js";

// Nothing that a computer or a person sends is ever put into this markup: the script fills it in as text.

const SWITCH_HINTS: Record<Switch, string> = {
  shell: "Reaches anything its user can, outside the folders too.",
  write: "Inside the folders only.",
  screen: "Screenshots, window titles and the clipboard.",
  control: "Can do anything its user can do by hand.",
  sandboxes: "Start, stop, update and roll back.",
  sandboxRemove: "Delete a sandbox.",
};

const switches = SWITCHES.map(
  (key) => `
  <label class="switch">
    <span><b>${SWITCH_LABELS[key]}</b> <small>${SWITCH_HINTS[key]}</small></span>
    <input type="checkbox" role="switch" name="${key}">
  </label>`,
).join("");

const card = `
<article class="card computer">
  <header>
    <h2 data-part="name" tabindex="-1"></h2>
    <span class="state" data-part="state" role="status"></span>
    <span class="buttons">
      <button data-part="connect">Connect</button>
      <button data-part="revoke" class="danger">Revoke</button>
    </span>
  </header>
  <dl class="facts" data-part="facts">
    <div><dt>System</dt><dd data-part="system"></dd></div>
    <div><dt>Shell</dt><dd data-part="shell"></dd></div>
    <div><dt>Home</dt><dd data-part="home"></dd></div>
    <div><dt>Agent</dt><dd data-part="agent"></dd></div>
  </dl>
  <section class="pairing" data-part="pairing" hidden>
    <h3>Run this on the computer</h3>
    <pre data-part="command"></pre>
    <div class="row"><button data-part="copy-command" class="primary">Copy command</button><small data-part="expiry"></small></div>
  </section>
  <section class="grant">
    <fieldset><legend>What it allows</legend>${switches}</fieldset>
    <form data-part="folders-form">
      <label><span class="title">${FOLDERS_LABEL}</span>
        <textarea data-part="folders" rows="5" spellcheck="false" autocapitalize="off"></textarea>
      </label>
      <small>One a line, such as ~/code. They can be read even with every switch off. Blank means the home folder, while one of the first four switches is on.</small>
      <div class="row"><button>Save folders</button><small data-part="unsaved" hidden>Not saved yet</small></div>
      <small data-part="effective"></small>
      <p class="note" data-part="note" role="status"></p>
    </form>
  </section>
  <section data-part="fleet" hidden>
    <div class="row spread"><h3>Sandboxes</h3><button data-part="refresh">Refresh</button></div>
    <p class="note" data-part="fleet-note" role="status"></p>
    <ul class="sandboxes" data-part="sandboxes"></ul>
    <div class="flow" data-part="flow" hidden>
      <b data-part="flow-title"></b>
      <div class="lines" data-part="flow-lines" role="log" aria-label="Output" tabindex="0"></div>
      <p class="note" data-part="flow-outcome" role="status"></p>
    </div>
  </section>
  <details>
    <summary>MCP config for your AI client</summary>
    <div class="row">
      <label>Client <select data-part="client"></select></label>
      <small data-part="destination"></small>
    </div>
    <pre data-part="config"></pre>
    <div class="row">
      <button data-part="copy-config" class="primary">Copy config</button>
      <button data-part="new-token">New bridge token</button>
      <small data-part="token-note"></small>
    </div>
    <p class="note" data-part="config-note" role="status"></p>
  </details>
</article>`;

const sandbox = `
<li>
  <div><b data-part="slug"></b> <span class="state" data-part="state"></span><small data-part="image"></small></div>
  <div class="buttons">
    <button data-op="start">Start</button>
    <button data-op="stop">Stop</button>
    <button data-op="restart">Restart</button>
    <button data-op="logs">Logs</button>
    <button data-op="prepare">Prepare</button>
    <button data-op="update">Update</button>
    <button data-op="rollback">Roll back</button>
    <button data-op="rebuild">Rebuild</button>
    <button data-op="remove" class="danger">Remove</button>
  </div>
</li>`;

export function markup(styles: string, script: string): string {
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Computers · intentic-host</title>
<link rel="icon" href="data:,">
<style>${styles}</style>
</head>
<body>
<main>
  <header>
    <div><small>intentic-host hub</small><h1 data-part="title" tabindex="-1">Computers</h1></div>
    <form class="row" data-part="add" hidden>
      <input data-part="new-name" aria-label="Name of a new computer" placeholder="Name, such as laptop" required autocomplete="off" autocapitalize="off" spellcheck="false">
      <button class="primary">Add computer</button>
      <button type="button" data-part="sign-out">Sign out</button>
    </form>
  </header>
  <noscript><p>This page needs JavaScript. The <code>intentic-host hub</code> commands work without it.</p></noscript>
  <p class="note" data-part="hub-note" role="alert"></p>
  <p class="note" data-part="add-note" role="alert"></p>
  <section class="card" data-part="signed-out" hidden>
    <h2>Sign in with your link</h2>
    <p>Open the sign-in link that the hub printed. For a new one, run this where the hub runs:</p>
    <pre>intentic-host hub token owner</pre>
  </section>
  <section class="card" data-part="empty" hidden>
    <h2>No computers yet</h2>
    <p>Add one above to get a command to paste on it. It starts with every switch off.</p>
  </section>
  <div data-part="computers"></div>
</main>
<dialog aria-labelledby="question" aria-describedby="consequence">
  <form method="dialog">
    <h2 id="question" data-part="question"></h2>
    <p id="consequence" data-part="consequence"></p>
    <label data-part="hash-field"><span class="title">SHA-256 of the approved overlay</span>
      <input data-part="hash" required pattern="\\s*[0-9a-fA-F]{64}\\s*" title="64 hexadecimal digits" autocomplete="off" spellcheck="false">
    </label>
    <div class="row end"><button type="button" data-part="cancel">Cancel</button><button value="yes" data-part="yes" class="danger"></button></div>
  </form>
</dialog>
<template id="computer">${card}</template>
<template id="sandbox">${sandbox}</template>
<script>${script}</script>
</body>
</html>`;
}
