import { MINT } from "../../ports/mint.js";
import type { PathPort } from "../../ports/paths.js";
import { type Access, PathPermit } from "../../ports/permit.js";

/** A permit for the owner at this computer's own command line, whom no sandbox's grant binds. Never for a tool. */
export async function ownerPermit<A extends Access>(paths: PathPort, path: string, access: A): Promise<PathPermit<A>> {
  const real = await paths.realPath(path, access !== "remove" && access !== "place");
  return new PathPermit(MINT, "owner", { path: real, access, reveals: () => true, confinement: undefined });
}
