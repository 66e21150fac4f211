import { type Expression, type SqlBool, sql } from "kysely";
import type { Settings } from "../base/settings.ts";
import type { Db } from "../store/store.ts";
import { KEY_PREFIX, OPERATOR } from "./accounts.ts";
import { type Conversation, selectConversations, toConversation } from "./conversations.ts";

// Who has access, as conditions for the queries that find stored work. The work of anyone else is not found, so it
// waits untouched until they are let in again. Each takes the names of columns.

export type AccessSettings = Pick<Settings, "MULL_ACCESS" | "MULL_OWNERS">;

type Condition = Expression<SqlBool>;

function listedOwners({ MULL_OWNERS }: AccessSettings): Expression<unknown> {
  return sql`(${sql.join([OPERATOR, ...MULL_OWNERS])})`;
}

/** Whether any of the accounts that match has access. What no account stands behind is the operator's own. */
function anyAdmitted(settings: AccessSettings, match: Expression<unknown>): Condition {
  const isWelcome =
    settings.MULL_ACCESS === "open"
      ? sql`true`
      : sql`(holder.role != 'stranger' or holder.admitted_by in
          (select id from accounts where kind = 'organisation' and role = 'member'))`;
  const isAdmitted = sql`holder.id in ${listedOwners(settings)} or holder.role != 'revoked' and ${isWelcome}`;
  return sql`(select coalesce(max(case when ${isAdmitted} then 1 else 0 end), 1)
    from accounts as holder where ${match}) = 1`;
}

/** A space's API keys have access while there is one, and anyone in the space has, or whoever left it by linking. */
export function hasAccess(settings: AccessSettings, account: string): Condition {
  const id = sql.ref(account);
  const space = sql`substr(${id}, ${sql.lit(KEY_PREFIX.length + 1)})`;
  return sql`case when ${id} like ${sql.lit(`${KEY_PREFIX}%`)}
    then exists (select 1 from credentials where kind = 'key' and credentials.space = ${space})
      and ${anyAdmitted(settings, sql`holder.space = ${space} or holder.id = replace(${space}, '-', ':')`)}
    else ${anyAdmitted(settings, sql`holder.id = ${id}`)} end`;
}

export function spaceHasAccess(settings: AccessSettings, space: string): Condition {
  return anyAdmitted(settings, sql`holder.space = ${sql.ref(space)}`);
}

/** A group's members need no access of their own there, but one who was revoked is shut out everywhere. */
export function isNotRevoked(settings: AccessSettings, person: string): Condition {
  return sql`not exists (select 1 from accounts as holder
    where holder.id = ${sql.ref(person)} and holder.role = 'revoked' and holder.id not in ${listedOwners(settings)})`;
}

/** Whether a person may have work done in a chat. The query must have joined `conversations`. */
export function mayWork(settings: AccessSettings, person: string): Condition {
  return sql`(${hasAccess(settings, "conversations.account")} and ${isNotRevoked(settings, person)})`;
}

/**
 * Where to reach a space, best first: chats that have access, and among those `preferred` and then the latest.
 * A key's chat comes after a person's, since nobody may be reading it.
 */
export async function chatsOf(
  db: Db,
  settings: AccessSettings,
  space: string,
  preferred?: string | null,
): Promise<Conversation[]> {
  const rows = await selectConversations(db)
    .where("space", "=", space)
    .orderBy(hasAccess(settings, "conversations.account"), "desc")
    .orderBy((eb) => eb("id", "=", preferred ?? ""), "desc")
    // A command may lack the settings that give the running bot's owner access.
    .orderBy(isNotRevoked(settings, "conversations.account"), "desc")
    .orderBy((eb) => eb("account", "like", `${KEY_PREFIX}%`))
    .orderBy("active_at", "desc")
    .execute();
  return rows.map(toConversation);
}

export async function latestChat(...query: Parameters<typeof chatsOf>): Promise<Conversation | undefined> {
  return (await chatsOf(...query))[0];
}
