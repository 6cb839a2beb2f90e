import type { CallOptions, ToolListing, ToolResult } from "../../ports/session.js";
import { catalogue } from "./catalogue.js";
import { type CallScope, dispatch } from "../calls/dispatch.js";
import { listingOf } from "../calls/listing.js";

export function listTools(): ToolListing[] {
  return [...catalogue.values()].map(listingOf);
}

export function callTool(scope: CallScope, name: unknown, args: unknown, options: CallOptions): Promise<ToolResult> {
  return dispatch(scope, catalogue, name, args, options);
}
