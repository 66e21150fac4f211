import type { Db } from "../store/store.ts";
import type { Conversation } from "./conversations.ts";
import type { Surroundings } from "./messages.ts";

/** Work for the agent, done in order. */
export type Turn = ({ kind: "message"; text: string } & Surroundings) | { kind: "fresh-start" };

/** Work for code, done at once. */
export interface Interaction {
  kind: "command" | "button";
  name: string;
  args: string;
}

export interface Waiting<Content = Turn | Interaction> {
  id: number;
  account: string;
  content: Content;
  receivedAt: number;
}

export function isInteraction(content: Turn | Interaction): content is Interaction {
  return content.kind === "command" || content.kind === "button";
}

/** A row keeps its content until the work is done. After that it only serves to recognise a second delivery. */
export async function addToInbox(
  db: Db,
  { id: conversation, space, channel }: Conversation,
  event: string,
  account: string,
  content: Turn | Interaction | undefined,
): Promise<void> {
  await db
    .insertInto("inbox")
    .values({
      space,
      conversation,
      channel,
      event,
      account,
      content: content && JSON.stringify(content),
      received_at: Date.now(),
    })
    .execute();
}

export async function isInInbox(db: Db, channel: string, event: string): Promise<boolean> {
  const inbox = db.selectFrom("inbox").select("id");
  return (await inbox.where((eb) => eb.and({ channel, event })).executeTakeFirst()) !== undefined;
}

export async function waitingIn(db: Db, conversation: string): Promise<Waiting[]> {
  const rows = await db
    .selectFrom("inbox")
    .select(["id", "account", "content", "received_at"])
    .where("conversation", "=", conversation)
    .where("content", "is not", null)
    .orderBy("id")
    .execute();
  return rows.map(({ id, account, content, received_at }) => ({
    id,
    account,
    content: JSON.parse(content ?? ""),
    receivedAt: received_at,
  }));
}

/** Marks rows as done, or puts other work in their place. */
export async function finishInInbox(db: Db, ids: number[], next?: Turn): Promise<void> {
  if (ids.length === 0) return;
  await db
    .updateTable("inbox")
    .set({ content: next ? JSON.stringify(next) : null })
    .where("id", "in", ids)
    .execute();
}

/** With `beyondMessages` it passes over chats in which only messages wait, which under load is most. */
export async function conversationsWaiting(
  db: Db,
  channels: ReadonlyMap<string, unknown>,
  { beyondMessages = false } = {},
): Promise<string[]> {
  const rows = await db
    .selectFrom("inbox")
    .select(["conversation", "channel"])
    .where("content", "is not", null)
    .$if(beyondMessages, (query) => query.where("content", "not like", '{"kind":"message"%'))
    .execute();
  const served = rows.filter(({ channel }) => channels.has(channel));
  return [...new Set(served.map(({ conversation }) => conversation))];
}

export async function pruneInbox(db: Db, before: number): Promise<void> {
  await db.deleteFrom("inbox").where("content", "is", null).where("received_at", "<", before).execute();
}
