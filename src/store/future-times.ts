import { type Expression, type SqlBool, sql } from "kysely";
import { SLACK_MS } from "../base/clock.ts";
import type { Tables } from "./schema.ts";
import type { Db } from "./store.ts";

/**
 * Once the clock is set back, stored times lie further ahead than anything would have put them.
 * This makes those that are more than `most` away come after `wait`, by default now. Resolves with whether there were any.
 */
export async function pullBack<Table extends keyof Tables>(
  db: Db,
  table: Table,
  column: keyof Tables[Table] & string,
  { most, wait = 0, where = sql`true` }: { most: number; wait?: number; where?: Expression<SqlBool> },
): Promise<boolean> {
  const { numAffectedRows } =
    await sql`update ${sql.table(table)} set ${sql.ref(column)} = ${Date.now() + wait}
    where ${where} and ${sql.ref(column)} > ${Date.now() + most + SLACK_MS}`.execute(db);
  return Boolean(numAffectedRows);
}
