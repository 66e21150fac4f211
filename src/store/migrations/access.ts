import { sql } from "kysely";
import type { Db } from "../store.ts";
import { zero } from "./columns.ts";

/** Puts all that decides an account's access in its row, and lets each member of a group have an open run. */
export async function recordAccess(db: Db): Promise<void> {
  const statements = [
    db.schema.alterTable("accounts").addColumn("admitted_by", "text"),
    db.schema.alterTable("outbox").addColumn("needs_no_access", "integer", zero),
    db.schema.dropIndex("runs_by_conversation"),
    db.schema
      .createIndex("runs_by_conversation")
      .on("runs")
      .columns(["conversation", "account"])
      .unique()
      .where(sql.ref("ended_at"), "is", null),
  ];
  for (const statement of statements) await statement.execute();

  await sql`update accounts set role = 'revoked' where role = 'stranger' and 'revoked ' || id in
    (select name from preferences where space = '' and value = 'yes')`.execute(db);
  await sql`delete from preferences where space = '' and name like 'revoked %'`.execute(db);
  // Who was a colleague went unrecorded. A guest has no stored work, and each account's next message corrects this.
  await sql`update accounts set admitted_by = (
      select min(organisation.id) from accounts as organisation
      where organisation.kind = 'organisation' and organisation.role = 'member'
      and accounts.id like replace(organisation.id, 'organisation:' || organisation.name, '%'))
    where role = 'stranger' and kind != 'organisation'`.execute(db);
}
