export const STYLES = `
:root {
  color-scheme: light dark;
  --page: #f3f4f7; --card: #fff; --inset: #f3f4f7; --text: #191c24; --soft: #565d6e;
  --rule: #e0e3ea; --edge: #868d9d; --accent: #2f54d4; --on-accent: #fff; --good: #12703b; --bad: #b5231c;
  --mono: ui-monospace, "SF Mono", Menlo, Consolas, "DejaVu Sans Mono", monospace;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #101218; --card: #1a1d26; --inset: #11131a; --text: #e9ebf1; --soft: #a3aabb;
    --rule: #2d3240; --edge: #6c7488; --accent: #92abff; --on-accent: #101218; --good: #62d393; --bad: #ff968e;
  }
}

* { box-sizing: border-box; }
[hidden] { display: none !important; }
:focus-visible { outline: 2px solid var(--accent); outline-offset: 2px; }
[tabindex="-1"]:focus { outline: none; }
body { margin: 0; background: var(--page); color: var(--text); font: 0.9375rem/1.45 system-ui, sans-serif; overflow-wrap: anywhere; }
main { max-width: 62rem; margin: 0 auto; padding: 1.75rem 1.25rem 2rem; }
main > header { display: flex; flex-wrap: wrap; gap: 1rem; align-items: end; justify-content: space-between; margin-bottom: 1.25rem; }
h1, h2, h3 { margin: 0; line-height: 1.25; }
h1 { font-size: 1.75rem; letter-spacing: -0.02em; }
h2 { font-size: 1.25rem; }
h3, legend, summary, .title { font-size: 0.9375rem; font-weight: 600; }
b { font-weight: 600; }
small, dt { display: block; color: var(--soft); font-size: 0.8125rem; }
pre, .lines { margin: 0.625rem 0; padding: 0.75rem; border: 1px solid var(--rule); border-radius: 0.5rem; background: var(--inset); font: 0.8125rem/1.5 var(--mono); white-space: pre-wrap; }

button, input, select, textarea { min-height: 2.125rem; padding: 0.25rem 0.75rem; border: 1px solid var(--edge); border-radius: 0.5rem; background: var(--card); color: inherit; font: inherit; }
::placeholder { color: var(--soft); }
button { font-size: 0.875rem; white-space: nowrap; cursor: pointer; }
button:hover { background: var(--inset); }
button.primary { border-color: var(--accent); background: var(--accent); color: var(--on-accent); font-weight: 600; }
button.danger { color: var(--bad); }
button[aria-disabled="true"] { opacity: 0.45; cursor: not-allowed; }
textarea, dialog input { display: block; width: 100%; margin: 0.5rem 0; padding: 0.5rem 0.75rem; font-family: var(--mono); resize: vertical; }

.row, .buttons { display: flex; flex-wrap: wrap; gap: 0.5rem; align-items: center; }
.spread { justify-content: space-between; }
.end { justify-content: end; margin-top: 1.25rem; }
.note { margin: 0.625rem 0; color: var(--soft); white-space: pre-wrap; }
.note:empty { margin: 0; }
.note[data-tone="good"] { color: var(--good); }
.note[data-tone="bad"] { color: var(--bad); }
.state { color: var(--soft); font-size: 0.8125rem; }
.state::before { content: ""; display: inline-block; width: 0.5rem; height: 0.5rem; margin-right: 0.375rem; border: 1px solid; border-radius: 50%; }
.state[data-live="true"] { color: var(--good); }
.state[data-live="true"]::before { background: currentColor; }

.card { --pad: 1.25rem; margin-bottom: 1.25rem; padding: var(--pad); border: 1px solid var(--rule); border-radius: 0.875rem; background: var(--card); }
.computer > header { display: flex; flex-wrap: wrap; gap: 0.5rem 0.875rem; align-items: center; }
.computer > header .buttons { margin-left: auto; }
.computer > section, .computer > details { margin: 1rem calc(-1 * var(--pad)) 0; padding: 1rem var(--pad) 0; border-top: 1px solid var(--rule); }
.facts { display: flex; flex-wrap: wrap; gap: 0.5rem 2.25rem; margin: 0.75rem 0 0; }
.facts dd { margin: 0; }
.pairing pre { border-color: var(--accent); }
summary { cursor: pointer; }
details[open] summary { margin-bottom: 0.75rem; }

.grant { display: grid; grid-template-columns: minmax(0, 6fr) minmax(0, 5fr); gap: 1rem 3rem; }
.grant form .row { margin: 0.75rem 0; }
fieldset { min-width: 0; margin: 0; padding: 0; border: 0; }
legend { margin-bottom: 0.25rem; padding: 0; }
.switch { display: flex; gap: 1rem; align-items: center; justify-content: space-between; padding: 0.3125rem 0; cursor: pointer; }
.switch b { font-weight: 500; }
.switch input { appearance: none; flex: none; width: 2.625rem; height: 1.5rem; min-height: 0; margin: 0; padding: 0.1875rem; border-radius: 1rem; background: var(--inset); cursor: pointer; }
.switch input::before { content: ""; display: block; width: 1rem; height: 1rem; border-radius: 50%; background: var(--edge); }
.switch input:checked { border-color: var(--accent); background: var(--accent); }
.switch input:checked::before { background: var(--on-accent); translate: 1.125rem; }

.sandboxes { margin: 0; padding: 0; list-style: none; }
.sandboxes li { display: flex; flex-wrap: wrap; gap: 0.5rem 1rem; align-items: center; justify-content: space-between; padding: 0.5rem 0; }
.sandboxes .state { margin-left: 0.375rem; }
.sandboxes .buttons { gap: 0.375rem; }
.sandboxes button { padding-inline: 0.5625rem; font-size: 0.8125rem; }
.flow { margin-top: 0.625rem; }
.lines { max-height: 18rem; overflow-y: auto; }
.lines:empty { display: none; }
.lines div { min-height: 1.5em; }

dialog { width: min(30rem, 100% - 2rem); padding: 1.5rem; border: 1px solid var(--rule); border-radius: 0.875rem; background: var(--card); color: inherit; }
dialog::backdrop { background: rgb(0 0 0 / 0.55); }

@media (prefers-reduced-motion: no-preference) { .switch input::before { transition: translate 0.12s; } }
@media (forced-colors: active) { .switch input::before { forced-color-adjust: none; background: CanvasText !important; } }
@media (pointer: coarse) {
  button, input, select { min-height: 2.75rem; }
  /* Phones zoom in on a field with smaller text. */
  input, select, textarea { font-size: 1rem; }
}
@media (max-width: 44rem) {
  main { padding: 1rem 0.75rem; }
  main > header form, main > header input { flex: 1 1 100%; min-width: 0; }
  .card { --pad: 1rem; }
  .grant { grid-template-columns: minmax(0, 1fr); }
}
`;
