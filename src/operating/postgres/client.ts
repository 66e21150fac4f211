import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { messageOf, UserError } from "../../base/errors.ts";
import { connectionTo } from "../../store/postgres/session.ts";

// Import this folder with `await import()`, so that a home on SQLite never loads the driver.

export type Row = Record<string, unknown>;
export type Query = (text: string, values?: readonly unknown[]) => Promise<Row[]>;

export const quoted = pg.escapeIdentifier;

/** A connection beside the store's, which creates no tables and holds up no node. */
export async function connect(url: string): Promise<{ query: Query; close(): Promise<void> }> {
  try {
    // Without a listener a broken connection ends the process. The query that meets it reports it.
    const client = new pg.Client({ ...connectionTo(url), application_name: "mull-operator" });
    await client.on("error", () => {}).connect();
    return {
      query: async (text, values = []) => (await client.query(text, [...values])).rows,
      close: () => client.end(),
    };
  } catch (error) {
    // A name with several addresses fails with one error for each, and no message of its own.
    const cause = error instanceof AggregateError ? error.errors[0] : error;
    throw new UserError(`Could not connect to PostgreSQL (${messageOf(cause)}).`);
  }
}

export async function withConnection<Result>(
  url: string,
  work: (query: Query) => Promise<Result>,
): Promise<Result> {
  const { query, close } = await connect(url);
  return work(query).finally(close);
}

/** Mull's own tables count as nothing while they have no rows, since any command creates them. */
export async function isEmpty(query: Query): Promise<boolean> {
  const tables = await query("select tablename from pg_tables where schemaname = current_schema()");
  const others = tables.map(({ tablename }) => String(tablename)).filter((name) => name !== "format");
  if (others.length === tables.length) return tables.length === 0;
  for (const name of others)
    if ((await query(`select from ${quoted(name)} limit 1`)).length > 0) return false;
  return true;
}

export async function assertUnused(query: Query): Promise<void> {
  const nodes = "select from pg_stat_activity where datname = current_database() and application_name = $1";
  // The server takes a moment to notice a process that has just ended.
  for (let tries = 0; (await query(nodes, [connectionTo("").application_name])).length > 0; tries++) {
    if (tries === 10) throw new UserError("Mull is running on that database. Stop it on every node first.");
    await sleep(100);
  }
}

export function describeServer(url: string): Promise<string> {
  return withConnection(url, async (query) => {
    const [{ version, name, encoding } = {}] = await query(
      `select split_part(current_setting('server_version'), ' ', 1) as version,
       current_database() as name, current_setting('server_encoding') as encoding`,
    );
    if (encoding !== "UTF8") throw new UserError(`the database ${name} is in ${encoding}, and needs UTF8`);
    return `the database ${name} on PostgreSQL ${version}`;
  });
}
