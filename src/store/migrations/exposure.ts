import type { Db } from "../store.ts";
import { zero } from "./columns.ts";

/** Records that a job's text was written after outside text had been read. */
export async function recordExposure(db: Db): Promise<void> {
  await db.schema.alterTable("jobs").addColumn("is_exposed", "integer", zero).execute();
}
