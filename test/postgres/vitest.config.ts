import { defineConfig } from "vitest/config";

const folders = ["postgres", "store", "workspace", "e2e", "server", "forget", "upkeep", "schedule", "memory"];

export default defineConfig({
  test: {
    include: [...folders.map((folder) => `test/${folder}/*.test.ts`), "test/operating/backup.test.ts"],
    // It stands in for a full disk with SQLite's triggers.
    exclude: ["test/e2e/faults.test.ts"],
    globalSetup: ["test/support/build.ts", "test/postgres/server.ts"],
    testTimeout: 60_000,
    hookTimeout: 30_000,
    maxWorkers: 3,
  },
});
