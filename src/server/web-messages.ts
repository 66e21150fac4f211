import { keyAccountOf, WEB } from "../chat/accounts.ts";
import type { Channel, InboundContent } from "../chat/channel.ts";
import { type Conversation, conversationAt } from "../chat/conversations.ts";
import type { Row } from "../store/schema.ts";
import type { Db } from "../store/store.ts";
import type { ChatMessage } from "./contract/shapes.ts";

export interface WebChannel extends Channel {
  /** Hands an event to the inbox, and resolves once it is stored. */
  receive(
    chat: Conversation,
    id: string,
    content: InboundContent,
    uploads?: { path: string; mime: string }[],
  ): Promise<void>;
}

/** Each account has one. In a group's space it is a thread, to keep it apart from the group's own chat. */
export function webChatOf({ id, space }: { id: string; space: string }): Conversation {
  const key = keyAccountOf(id);
  if (key?.kind === "group") return conversationAt(WEB, { chat: id, thread: WEB }, key);
  return { id: `${WEB}:${id}`, space, channel: WEB, account: id, address: { chat: id }, isGroup: false };
}

export function toChatMessage({ id, sender, text, buttons, files, at }: Row<"web_messages">): ChatMessage {
  return { id, from: sender, text, buttons: JSON.parse(buttons), files: JSON.parse(files), at };
}

/** A second message with the same key gives the first. */
export async function addWebMessage(
  db: Db,
  { id: conversation, space }: Conversation,
  key: string,
  { from, text, buttons, files }: Omit<ChatMessage, "id" | "at">,
): Promise<ChatMessage> {
  const row = await db
    .insertInto("web_messages")
    .values({
      ...{ key, space, conversation, sender: from, text, at: Date.now() },
      ...{ buttons: JSON.stringify(buttons), files: JSON.stringify(files) },
    })
    .onConflict((conflict) => conflict.column("key").doUpdateSet({ key }))
    .returningAll()
    .executeTakeFirstOrThrow();
  return toChatMessage(row);
}
