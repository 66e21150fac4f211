import { configDefaults, defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    // `npm run test:package` installs the package for real, and `npm run test:jail` needs bubblewrap.
    exclude: [...configDefaults.exclude, "test/package/**", "test/shell/bubblewrap.test.ts"],
    globalSetup: "test/support/build.ts",
    testTimeout: 30_000,
    hookTimeout: 30_000,
    maxWorkers: 3,
  },
});
