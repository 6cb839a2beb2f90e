import type { Browser, BrowserRules } from "../../ports/browser.js";
import type { ToolCall } from "../calls/tool.js";

/** What decides how much a confined browser reaches, as text to compare. Undefined while commands are not confined. */
export async function confinedTerms(call: ToolCall): Promise<string | undefined> {
  const { folders, limits } = await call.effectiveGrant();
  // The proxy decides each host anew, so only whether there is a list counts.
  return limits.confine ? JSON.stringify([folders, limits.hide, limits.network !== undefined]) : undefined;
}

/** Either way the gate is asked for that very kind of start, so it ends the browser once that is no longer allowed. */
export async function startBrowser(call: ToolCall<"shell">, rules: BrowserRules, confined: boolean): Promise<Browser> {
  const port = await call.ports.browser();
  if (confined && port.launchConfined) {
    const { paths } = await call.authorize({ switches: ["shell"], paths: { cwd: { path: undefined, access: "run" } } });
    return port.launchConfined(paths.cwd, rules, call.signal);
  }
  const { permit } = await call.authorize({ switches: ["shell"], paths: {}, unconfined: true });
  return port.launch(permit, rules, call.signal);
}
