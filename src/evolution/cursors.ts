import { type Selectable, sql, type Updateable } from "kysely";
import { type AccessSettings, hasAccess, isNotRevoked } from "../chat/admission.ts";
import type { Tables } from "../store/schema.ts";
import type { Db } from "../store/store.ts";
import type { Stretch } from "./stretch.ts";

type Row = Tables["conversations"];
export type ReviewState = Pick<
  Selectable<Row>,
  "reviewed_to" | "unreviewed" | "review_asked" | "review_failures" | "review_retry_at"
>;

/** A chat that never goes quiet is reviewed after this many messages from people. */
const BUSY_CHAT = 100;

export function reviewState(db: Db, conversation: string): Promise<ReviewState> {
  return db
    .selectFrom("conversations")
    .select(["reviewed_to", "unreviewed", "review_asked", "review_failures", "review_retry_at"])
    .where("id", "=", conversation)
    .executeTakeFirstOrThrow();
}

export async function setReviewState(db: Db, conversation: string, fields: Updateable<Row>): Promise<void> {
  await db.updateTable("conversations").set(fields).where("id", "=", conversation).execute();
}

/** Longest quiet first. Only a person's message makes a conversation due, so no machine turn ever does. */
export async function dueForReview(
  db: Db,
  settings: AccessSettings,
  quietSince: number,
  limit: number,
): Promise<string[]> {
  const rows = await db
    .selectFrom("conversations")
    .select("id")
    // A literal, because the partial index is not used for a bound value.
    .where("unreviewed", ">", sql.lit(0))
    .where("review_retry_at", "<=", Date.now())
    .where(hasAccess(settings, "conversations.account"))
    .where(({ or, and, not, exists, eb, selectFrom }) =>
      or([
        // Past the mark, an open run is not waited for, since the next may begin as soon as it ends.
        eb("unreviewed", ">", BUSY_CHAT),
        and([
          or([
            eb("active_at", "<=", quietSince),
            eb("review_asked", "=", 1),
            eb("unreviewed", "=", BUSY_CHAT),
          ]),
          not(
            exists(
              selectFrom("runs")
                .select("id")
                .whereRef("conversation", "=", "conversations.id")
                .where("ended_at", "is", null)
                .where(isNotRevoked(settings, "runs.account")),
            ),
          ),
        ]),
      ]),
    )
    .orderBy("active_at")
    .limit(limit)
    .execute();
  return rows.map(({ id }) => id);
}

export async function advanceCursor(
  db: Db,
  conversation: string,
  { from, to, messages }: Stretch,
): Promise<void> {
  const reviewed = messages.filter(({ role }) => role === "user").length;
  const { numUpdatedRows } = await db
    .updateTable("conversations")
    .set((eb) => ({ reviewed_to: to, unreviewed: eb("unreviewed", "-", reviewed), review_failures: 0 }))
    .where("id", "=", conversation)
    .where("reviewed_to", "=", from)
    .executeTakeFirst();
  if (numUpdatedRows === 0n) throw new Error("another review has taken this stretch");
}
