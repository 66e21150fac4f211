import type { SelectQueryBuilder } from "kysely";
import type { Row, Tables } from "../store/schema.ts";
import type { Db } from "../store/store.ts";
import type { Account } from "./accounts.ts";
import type { Address, KnownChat } from "./channel.ts";

/** One chat or thread in a space. */
export interface Conversation {
  id: string;
  space: string;
  channel: string;
  /** The person or group whose chat it is. */
  account: string;
  address: Address;
  isGroup: boolean;
}

/** A group's conversations are named after its space, which stays the same when the group gets a new id. */
export function conversationAt(
  channel: string,
  address: Address,
  { id: account, kind, space }: Account,
): Conversation {
  const isGroup = kind === "group";
  const id = [isGroup ? space : `${channel}:${address.chat}`, address.thread].filter(Boolean).join(":");
  return { id, space, channel, account, address, isGroup };
}

export async function markActive(db: Db, id: string): Promise<void> {
  await db.updateTable("conversations").set({ active_at: Date.now() }).where("id", "=", id).execute();
}

/** Creates the conversation if need be, and notes that an event has come. */
export async function touchConversation(db: Db, { address, isGroup, ...names }: Conversation): Promise<void> {
  const active = { active_at: Date.now(), heard_at: Date.now() };
  await db
    .insertInto("conversations")
    .values({ ...names, address: JSON.stringify(address), is_group: isGroup ? 1 : 0, ...active })
    .onConflict((conflict) => conflict.column("id").doUpdateSet(active))
    .execute();
}

const COLUMNS = ["id", "space", "channel", "account", "address", "is_group"] as const;
type Stored = Pick<Row<"conversations">, (typeof COLUMNS)[number]>;

export function selectConversations(db: Db): SelectQueryBuilder<Tables, "conversations", Stored> {
  return db.selectFrom("conversations").select(COLUMNS);
}

export function toConversation({ is_group, ...row }: Stored): Conversation {
  return { ...row, address: JSON.parse(row.address), isGroup: is_group === 1 };
}

/** Most recently active first. */
export async function findConversations(
  db: Db,
  filter: { id: string } | { space: string; account?: string },
): Promise<Conversation[]> {
  const found = selectConversations(db).where((eb) => eb.and(filter));
  return (await found.orderBy("active_at", "desc").execute()).map(toConversation);
}

export async function loadConversation(db: Db, id: string): Promise<Conversation> {
  const [conversation] = await findConversations(db, { id });
  if (!conversation) throw new Error(`there is no conversation ${id}`);
  return conversation;
}

export async function readdressConversations(
  db: Db,
  space: string,
  account: string,
  chat: string,
): Promise<void> {
  for (const { id, address } of await findConversations(db, { space })) {
    await db
      .updateTable("conversations")
      .set({ account, address: JSON.stringify({ ...address, chat }) })
      .where("id", "=", id)
      .execute();
  }
}

export async function knownChats(db: Db, channel: string, limit: number): Promise<KnownChat[]> {
  const rows = await db
    .selectFrom("conversations")
    .select(["address", "heard_at"])
    .where("channel", "=", channel)
    .orderBy("active_at", "desc")
    .limit(limit)
    .execute();
  return rows.map((row) => ({ address: JSON.parse(row.address), activeAt: row.heard_at }));
}
