import type { Expression, SqlBool } from "kysely";
import type { Row } from "../store/schema.ts";
import type { Db } from "../store/store.ts";
import { type AccessSettings, mayWork } from "./admission.ts";

export type Run = Row<"runs">;

/** The oldest run that has not ended. A conversation has at most one for each person. */
export function openRun(db: Db, conversation: string, only?: Expression<SqlBool>): Promise<Run | undefined> {
  const open = db
    .selectFrom("runs")
    .selectAll()
    .where("conversation", "=", conversation)
    .where("ended_at", "is", null)
    .orderBy("started_at");
  return (only ? open.where(only) : open).executeTakeFirst();
}

/** Of one conversation or of all, oldest first. `mayWork` is false while a run's person has no access. */
export function openRuns(
  db: Db,
  settings: AccessSettings,
  conversation?: string,
): Promise<(Run & { channel: string; mayWork: SqlBool })[]> {
  const open = db
    .selectFrom("runs")
    .innerJoin("conversations", "conversations.id", "runs.conversation")
    .selectAll("runs")
    .select((eb) => ["channel", eb.parens(mayWork(settings, "runs.account")).as("mayWork")])
    .where("ended_at", "is", null)
    .orderBy("started_at");
  return (conversation ? open.where("conversation", "=", conversation) : open).execute();
}

/** Such a run holds up its own person alone, unlike one that waits for the model. */
export function awaitsApproval({ retry_at, failures }: Run): boolean {
  return failures === 0 && retry_at > Date.now();
}

/** Changes both the row and the object. */
export async function updateRun(db: Db, run: Run, fields: Partial<Run>): Promise<void> {
  await db.updateTable("runs").set(fields).where("id", "=", run.id).execute();
  Object.assign(run, fields);
}
