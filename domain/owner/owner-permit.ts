import { MINT } from "../../ports/mint.js";
import type { PathPort } from "../../ports/paths.js";
import { type Access, OwnerPermit, PathPermit } from "../../ports/permit.js";

/** For the owner at this computer's own command line, whom no sandbox's grant binds. No tool may import this folder. */
export const OWNER: OwnerPermit = new OwnerPermit(MINT);

export async function ownerPathPermit<A extends Access>(
  paths: PathPort,
  path: string,
  access: A,
): Promise<PathPermit<A>> {
  const real = await paths.realPath(path, access !== "remove" && access !== "place");
  const terms = { path: real, access, reveals: () => true, confinement: undefined };
  return new PathPermit(MINT, OWNER.link, terms, OWNER.granted);
}
