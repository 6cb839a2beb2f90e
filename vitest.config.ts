import { defineConfig } from "vitest/config";
import { embedForVitest } from "./scripts/embed.mjs";

export default defineConfig({
  plugins: [embedForVitest],
  test: {
    include: ["test/**/*.test.ts"],
    setupFiles: ["test/support/setup.ts"],
    // Deadlines for a hung test, not measurements: a loaded two-core runner must pass.
    testTimeout: 90_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 30_000, interval: 50 } },
    maxWorkers: 2,
    // Among two thousand tests of real programs, one rare race should not fail a run. The report names each retry.
    retry: process.env["CI"] ? 1 : 0,
    server: { deps: { inline: ["clipanion"] } },
  },
});
