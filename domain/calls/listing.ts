import * as z from "zod";
import type { ToolListing } from "../../ports/session.js";
import { labels } from "../grant/wording.js";
import { listedInput } from "./arguments.js";
import type { Tool } from "./tool.js";

/** Such as `"Run commands"`. Empty for a tool that needs no switch. */
export function permissionWording({ switches }: Tool): string {
  if (!("cases" in switches)) return labels(switches, "or");
  return Object.entries(switches.cases)
    .map(([purpose, anyOf]) => `${labels(anyOf, "or")} ${purpose}`)
    .join(", ");
}

export function listingOf(tool: Tool): ToolListing {
  // Each model reads the whole list, so it leaves out what says nothing:
  // the default dialect, and zod's own integer bounds.
  const { $schema: _dialect, ...inputSchema } = z.toJSONSchema(listedInput(tool), {
    io: "input",
    override: ({ jsonSchema }) => {
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
    },
  });
  const permission = permissionWording(tool);
  return {
    name: tool.name,
    title: tool.title,
    description: permission === "" ? tool.description : `${tool.description} Needs ${permission}.`,
    inputSchema,
    annotations: { readOnlyHint: tool.effect === "read", destructiveHint: tool.effect === "destroy" },
  };
}
