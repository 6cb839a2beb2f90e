import type { Host } from "../../domain/host.js";
import type { OwnerAssembly } from "../owner-container.js";

// Commands load what they need as they run, so that `--help` and a usage error stay quick.

export const loadOwner = async (): Promise<OwnerAssembly> => (await import("../owner-container.js")).assembleOwner();

/** A host in this process that serves nobody. It works out what each saved link would be allowed. */
export async function loadIdleHost(owner: OwnerAssembly): Promise<Host> {
  const limits = await (await import("../../domain/owner/limits.js")).currentLimits(owner);
  return new (await import("../../domain/host.js")).Host({ ...owner.ports, limits: { read: () => limits } });
}
