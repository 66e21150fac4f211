import type { TestProject } from "vitest/node";
import { startPostgres } from "./server.ts";

/** One server for the whole run, on which database.ts makes a database for each home. */
export default async function setup(project: TestProject) {
  const postgres = await startPostgres();
  project.provide("postgres", await postgres.newDatabase());
  // An interrupted run skips its teardown, and the server would outlive it.
  process.once("exit", postgres.stop);
  return () => {
    process.off("exit", postgres.stop);
    return postgres.stop();
  };
}
