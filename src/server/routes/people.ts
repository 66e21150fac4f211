import { existsSync } from "node:fs";
import { type RawBuilder, type SqlBool, sql } from "kysely";
import type { Account } from "../../chat/accounts.ts";
import { hasAccess } from "../../chat/admission.ts";
import type { Uses } from "../../chat/core.ts";
import { isSpaceId } from "../../workspace/paths.ts";
import type { Person } from "../contract/shapes.ts";
import { createKey, revokeKey, toKey } from "../credentials.ts";
import { DONE, type Handlers, refuse } from "../handler.ts";
import { page } from "../paging.ts";

type Parts = Uses<"store" | "workspace" | "access">;

export async function assertSpace({ store, workspace }: Parts, space: string): Promise<void> {
  const account = store.db.selectFrom("accounts").select("id").where("space", "=", space);
  const exists =
    isSpaceId(space) && ((await account.executeTakeFirst()) || existsSync(workspace.jail(space).roots.space));
  if (!exists) refuse(404, "There is no such space.");
}

function matching(typed = ""): RawBuilder<boolean> {
  const pattern = `%${typed.trim().replace(/[!%_]/g, "!$&")}%`;
  // Both databases lower only ASCII in a column, but PostgreSQL would lower every letter of a parameter.
  const lowered = pattern.replace(/[A-Z]/g, (letter) => letter.toLowerCase());
  return sql`lower(name || ' ' || id || ' ' || space) like ${lowered} escape '!'`;
}

export function peopleHandlers(
  core: Parts & Uses<"settings">,
): Handlers<
  "spaces" | "people" | "revokePerson" | "pairing" | "approvePerson" | "keys" | "createKey" | "revokeKey"
> {
  const { access } = core;
  const { db } = core.store;
  const accounts = db.selectFrom("accounts").where("kind", "!=", "organisation");
  const keys = db.selectFrom("credentials").selectAll().where("kind", "=", "key");

  const toPerson = (account: Account & { hasAccess: SqlBool }): Person => ({
    account: account.id,
    name: account.name,
    space: account.space,
    isGroup: account.kind === "group",
    role: access.isOwner(account) ? "owner" : account.hasAccess ? "member" : "stranger",
  });

  return {
    spaces({ query }) {
      const spaces = accounts
        .select(({ fn, selectFrom }) => [
          "space",
          fn.min("name").as("name"),
          fn.min("kind").as("kind"),
          selectFrom("conversations")
            .select((eb) => eb.fn.max("active_at").as("at"))
            .whereRef("conversations.space", "=", "accounts.space")
            .as("activeAt"),
        ])
        .where(matching(query.q))
        .groupBy("space");
      return page(
        spaces,
        ["space"],
        query,
        (row) => ({ ...row, id: row.space, isGroup: row.kind === "group" }),
        "asc",
      );
    },

    people({ query }) {
      const people = accounts
        .selectAll()
        .select((eb) => eb.parens(hasAccess(core.settings, "accounts.id")).as("hasAccess"));
      return page(people.where(matching(query.q)), ["id"], query, toPerson, "asc");
    },

    async revokePerson({ id }) {
      await access.revoke(id);
      return DONE;
    },
    pairing: async () => ({ items: await access.pending() }),
    async approvePerson({ id }) {
      await access.approve(id);
      return DONE;
    },

    keys: ({ query }) => page(keys, ["created_at", "id"], query, toKey),
    async createKey({ caller, body: { name, space } }) {
      if (space !== null && space !== caller.chat.space) await assertSpace(core, space);
      return createKey(db, name, space);
    },
    async revokeKey({ id }) {
      await revokeKey(db, id);
      return DONE;
    },
  };
}
