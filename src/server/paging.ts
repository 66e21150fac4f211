import { type SelectQueryBuilder, type SqlBool, sql } from "kysely";
import { hasCode } from "../base/errors.ts";
import { refuse } from "./handler.ts";

export interface Paging {
  limit: number;
  cursor?: string;
}

const BAD_CURSOR = "cursor: give the `next` of the page before.";
/** PostgreSQL's codes for a text that is no number, and for one that is too large. */
const NOT_A_NUMBER = ["22P02", "22003"];

function parseCursor(cursor: string, like: readonly string[]): unknown[] {
  try {
    const values: unknown = JSON.parse(Buffer.from(cursor, "base64url").toString());
    const isPlain = (value: unknown): boolean => typeof value === "string" || Number.isSafeInteger(value);
    if (Array.isArray(values) && values.length === like.length && values.every(isPlain)) return values;
  } catch {
    // Refused below, like any other that does not fit.
  }
  return refuse(400, BAD_CURSOR);
}

/** Pages by the last row's values of `columns`, which together are unique, so every page costs the same. */
export async function page<Db, Table extends keyof Db, Row, Item>(
  query: SelectQueryBuilder<Db, Table, Row>,
  columns: readonly (keyof Row & string)[],
  { limit, cursor }: Paging,
  toItem: (row: Row) => Item | Promise<Item>,
  direction: "asc" | "desc" = "desc",
): Promise<{ items: Item[]; next: string | null }> {
  const refs = columns.map((column) => sql.ref(column));
  let ordered = refs.reduce((built, ref) => built.orderBy(ref, direction), query);
  if (cursor) {
    const past = sql.raw(direction === "asc" ? ">" : "<");
    ordered = ordered.where(
      sql<SqlBool>`(${sql.join(refs)}) ${past} (${sql.join(parseCursor(cursor, columns))})`,
    );
  }
  const rows = (await ordered
    .limit(limit + 1)
    .execute()
    .catch((error: unknown) =>
      hasCode(error, ...NOT_A_NUMBER) ? refuse(400, BAD_CURSOR) : Promise.reject(error),
    )) as Row[];
  const last = rows.length > limit ? rows[limit - 1] : undefined;
  return {
    items: await Promise.all(rows.slice(0, limit).map(toItem)),
    next: last
      ? Buffer.from(JSON.stringify(columns.map((column) => last[column]))).toString("base64url")
      : null,
  };
}
