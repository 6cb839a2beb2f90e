interface BunRuntime {
  readonly unsafe?: { setJITPolicy?(scale: number): void };
}

/**
 * The single binary starts with a reluctant JIT, whose code would take 5 MiB of an idle agent. A busy one is better
 * off with it.
 */
export function wakeJit(): void {
  (globalThis as { Bun?: BunRuntime }).Bun?.unsafe?.setJITPolicy?.(1);
}
