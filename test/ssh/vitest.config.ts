import { defineConfig } from "vitest/config";

export default defineConfig({
  test: { include: ["test/ssh/*.suite.ts"], globalSetup: "test/support/build.ts", testTimeout: 90_000 },
});
