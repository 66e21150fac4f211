import type { Row } from "../store/schema.ts";
import type { Db } from "../store/store.ts";

export type Run = Row<"runs">;

/** A conversation has at most one run that has not ended. */
export function openRun(db: Db, conversation: string): Promise<Run | undefined> {
  return db
    .selectFrom("runs")
    .selectAll()
    .where("conversation", "=", conversation)
    .where("ended_at", "is", null)
    .executeTakeFirst();
}

export function openRuns(db: Db): Promise<{ conversation: string; channel: string; retry_at: number }[]> {
  return db
    .selectFrom("runs")
    .innerJoin("conversations", "conversations.id", "runs.conversation")
    .select(["conversation", "channel", "retry_at"])
    .where("ended_at", "is", null)
    .execute();
}

/** Changes both the row and the object. */
export async function updateRun(db: Db, run: Run, fields: Partial<Run>): Promise<void> {
  await db.updateTable("runs").set(fields).where("id", "=", run.id).execute();
  Object.assign(run, fields);
}
