import type { Problem } from "../../ports/desktop.js";
import type { ScreenPorts } from "../../ports/screen.js";

/**
 * What stands in the way of screenshots, and of input, windows and the clipboard. Captures nothing and moves nothing.
 */
export async function screenProblems(
  ports: ScreenPorts,
): Promise<{ capture: readonly Problem[]; input: readonly Problem[] }> {
  const [capture, input] = await Promise.all([
    ports.screen().then((screen) => screen.problems()),
    ports.desktop().then((desktop) => desktop.problems()),
  ]);
  return { capture, input };
}
