/** The key that makes a permit. The linter lets only the gate and the owner's permits import it. */
export const MINT: unique symbol = Symbol("mint");
