import { defineConfig } from "vitest/config";

export default defineConfig({
  test: { include: ["test/browser/*.suite.ts"], globalSetup: "test/support/build.ts", testTimeout: 90_000 },
});
