import type { Settings } from "../base/settings.ts";
import type { Row } from "../store/schema.ts";
import type { Db } from "../store/store.ts";
import { oneLine } from "../text/strings.ts";
import type { Group, Sender } from "./channel.ts";
import { type Conversation, readdressConversations } from "./conversations.ts";

/** A person or a group, and the space that it has. */
export type Account = Row<"accounts">;

/** Whoever can run `mull chat` can read the home folder anyway. */
export const OPERATOR = "terminal:local";

/** This channel has no accounts of its own. A sender's id is the account that a key or login stands for. */
export const WEB = "web";

export const KEY_PREFIX = "key:";

/** Speaks for the API keys of a space. It is not stored, so it is nobody to link, pair or make an owner. */
export function keyAccountId(space: string): string {
  return KEY_PREFIX + space;
}

export function isKeyAccount(id: string): boolean {
  return id.startsWith(KEY_PREFIX);
}

/** A key to a group's space chats under a group's rules, which keep forgetting, export and settings for owners. */
export function keyAccountOf(id: string): Account | undefined {
  if (!isKeyAccount(id)) return undefined;
  const space = id.slice(KEY_PREFIX.length);
  return {
    id,
    space,
    kind: /^[a-z]+-group-/.test(space) ? "group" : "person",
    name: "API key",
    role: "member",
    ...{ admitted_by: null, pairing_code: null, code_expires_at: null, time_zone: null, chosen_zone: null },
  };
}

export async function findAccount(db: Db, id: string): Promise<Account | undefined> {
  const key = keyAccountOf(id);
  if (!key) return db.selectFrom("accounts").selectAll().where("id", "=", id).executeTakeFirst();
  const zones = db.selectFrom("accounts").select(["time_zone", "chosen_zone"]).where("space", "=", key.space);
  return { ...key, ...(await zones.executeTakeFirst()) };
}

export async function updateAccount(db: Db, id: string, fields: Partial<Account>): Promise<void> {
  await db.updateTable("accounts").set(fields).where("id", "=", id).execute();
}

/** The zone that was chosen for the chat's person or group, or else the one that the platform gives for `person`. */
export async function knownTimeZoneOf(
  db: Db,
  { account }: Conversation,
  person: string = account,
): Promise<string | undefined> {
  const place = await findAccount(db, account);
  return (
    place?.chosen_zone ?? (person === account ? place : await findAccount(db, person))?.time_zone ?? undefined
  );
}

/** The zone that a chat's times are in. Undefined means the host's. */
export async function timeZoneOf(
  db: Db,
  settings: Settings,
  conversation: Conversation,
  person?: string,
): Promise<string | undefined> {
  return (await knownTimeZoneOf(db, conversation, person)) ?? settings.MULL_TIMEZONE;
}

/** The space that an account starts with, such as `telegram-1001` or `slack-group-C01`. */
export function firstSpaceOf(account: string): string {
  return account
    .split(":")
    .map((part) => encodeURIComponent(part.replace(/^-/, "")))
    .join("-");
}

export function groupAccountId(channel: string, group: string): string {
  return `${channel}:group:${group}`;
}

export async function identifyPerson(db: Db, channel: string, sender: Sender): Promise<Account> {
  if (channel === WEB)
    return (await findAccount(db, sender.id)) ?? identify(db, sender.id, "person", sender.name);
  return identify(db, `${channel}:${sender.id}`, "person", sender.name, sender.timeZone);
}

export function identifyGroup(db: Db, channel: string, group: Group): Promise<Account> {
  return identify(db, groupAccountId(channel, group.id), "group", group.title);
}

async function identify(
  db: Db,
  id: string,
  kind: Account["kind"],
  typedName: string,
  timeZone?: string,
): Promise<Account> {
  const known = await findAccount(db, id);
  // Brackets mark who is speaking in a prompt, so a name cannot hold them.
  const name = oneLine(typedName.replace(/[[\]]/g, ""), 64);
  const time_zone = timeZone ?? known?.time_zone ?? null;
  if (known?.name === name && known.time_zone === time_zone) return known;
  return db
    .insertInto("accounts")
    .values({ id, kind, name, time_zone, space: firstSpaceOf(id), role: "stranger" })
    .onConflict((conflict) => conflict.column("id").doUpdateSet({ name, time_zone }))
    .returningAll()
    .executeTakeFirstOrThrow();
}

/** Gives a group's space, approval and waiting deliveries to its new id. The old one stays, for late messages. */
export async function moveGroup(db: Db, channel: string, from: string, to: string): Promise<void> {
  const old = await findAccount(db, groupAccountId(channel, from));
  const id = groupAccountId(channel, to);
  if (!old || (await findAccount(db, id))?.space === old.space) return;
  const { space, role } = old;
  await db
    .insertInto("accounts")
    .values({ ...old, id, pairing_code: null })
    .onConflict((conflict) =>
      conflict.column("id").doUpdateSet(role === "stranger" ? { space } : { space, role }),
    )
    .execute();
  await readdressConversations(db, space, id, to);
}
