import type { Tool } from "../calls/tool.js";
import { browserTools } from "./browser.js";
import { browserScreenshot } from "./browser-screenshot.js";
import { commandTools } from "./commands.js";
import { copyTools } from "./copying.js";
import { describeTool } from "./describe.js";
import { fileTools } from "./files.js";
import { fleetTools } from "./fleet.js";
import { screenTools } from "./screen.js";

const all: readonly Tool[] = [
  describeTool,
  ...commandTools,
  ...fileTools,
  ...copyTools,
  ...screenTools,
  ...browserTools,
  browserScreenshot,
  ...fleetTools,
];

export const catalogue: ReadonlyMap<string, Tool> = new Map(all.map((tool) => [tool.name, tool]));
