import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/console/browser/*.test.ts"],
    globalSetup: "test/support/build.ts",
    testTimeout: 90_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 15_000 } },
    maxWorkers: 2,
  },
});
