import type { Db } from "../store/store.ts";
import type { Address } from "./channel.ts";

/** One chat or thread in a space. */
export interface Conversation {
  id: string;
  space: string;
  channel: string;
  address: Address;
}

export function conversationAt(channel: string, address: Address, space: string): Conversation {
  return { id: [channel, address.chat, address.thread].filter(Boolean).join(":"), space, channel, address };
}

/** Creates the conversation if need be, and notes that it is not idle. */
export async function touchConversation(db: Db, conversation: Conversation): Promise<void> {
  const active = { active_at: Date.now() };
  await db
    .insertInto("conversations")
    .values({ ...conversation, address: JSON.stringify(conversation.address), ...active })
    .onConflict((conflict) => conflict.column("id").doUpdateSet(active))
    .execute();
}

export async function loadConversation(db: Db, id: string): Promise<Conversation> {
  const row = await db
    .selectFrom("conversations")
    .select(["id", "space", "channel", "address"])
    .where("id", "=", id)
    .executeTakeFirstOrThrow();
  return { ...row, address: JSON.parse(row.address) };
}
