import { configDefaults, defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    // `test:package` installs the package for real, `test:jail` needs bubblewrap, `test:console` Chromium,
    // and `test:postgres` PostgreSQL.
    exclude: [
      ...configDefaults.exclude,
      "test/package/**",
      "test/postgres/**",
      "test/console/browser/**",
      "test/shell/bubblewrap.test.ts",
    ],
    globalSetup: "test/support/build.ts",
    testTimeout: 90_000,
    hookTimeout: 30_000,
    maxWorkers: 3,
  },
});
