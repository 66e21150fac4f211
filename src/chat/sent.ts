import type { Db } from "../store/store.ts";

// Questions about what has left through the outbox.

/** The subject of the message with this platform id. */
export async function subjectOfSent(
  db: Db,
  conversation: string,
  platformId: string,
): Promise<string | undefined> {
  const rows = await db
    .selectFrom("outbox")
    .select(["subject", "sent_ids"])
    // On Slack, a reply to a top-level message opens a thread, which is another conversation.
    .where("conversation", "in", [conversation, conversation.replace(/:[^:]*$/, "")])
    .where("subject", "is not", null)
    .execute();
  return rows.find(({ sent_ids }) => JSON.parse(sent_ids).includes(platformId))?.subject ?? undefined;
}

/** The subject of Mull's last message, if the person can have seen it and has said nothing since. */
export async function subjectJustSent(db: Db, conversation: string): Promise<string | undefined> {
  const last = await db
    .selectFrom("outbox")
    .select(["subject", "state", "failures", "created_at"])
    .where("conversation", "=", conversation)
    .orderBy("id", "desc")
    .limit(1)
    .executeTakeFirst();
  if (!last?.subject || (last.state !== "sent" && last.failures > 0)) return undefined;
  const { active_at } = await db
    .selectFrom("conversations")
    .select("active_at")
    .where("id", "=", conversation)
    .executeTakeFirstOrThrow();
  return active_at <= last.created_at ? last.subject : undefined;
}

export function deliveryErrors(db: Db, space: string, since: number): Promise<{ error: string | null }[]> {
  return db
    .selectFrom("outbox")
    .select("error")
    .where("state", "in", ["pending", "failed"])
    .where("space", "=", space)
    .where("error", "is not", null)
    .where("created_at", ">", since)
    .orderBy("id", "desc")
    .execute();
}

/** Messages with a subject stay, so that a reply to an old note is still understood. */
export async function pruneOutbox(db: Db, before: number): Promise<void> {
  await db
    .deleteFrom("outbox")
    .where("state", "!=", "pending")
    .where("subject", "is", null)
    .where("created_at", "<", before)
    .execute();
}
