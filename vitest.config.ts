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
    server: { deps: { inline: ["clipanion"] } },
  },
});
