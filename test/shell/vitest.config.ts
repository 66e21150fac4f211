import { defineConfig } from "vitest/config";

export default defineConfig({
  test: { include: ["test/shell/bubblewrap.test.ts"], testTimeout: 30_000 },
});
