import { createHash } from "node:crypto";
import type Database from "better-sqlite3";
import { CompiledQuery, type Kysely } from "kysely";
import { MB } from "../../base/bytes.ts";
import { UserError } from "../../base/errors.ts";
import { toParameter } from "../../store/postgres/values.ts";
import type { Db } from "../../store/store.ts";
import { migrateFile, openDatabase } from "../backup/sqlite.ts";
import { type Query, quoted, type Row } from "./client.ts";

// Copies every table between a SQLite file and PostgreSQL. The file's schema says which tables there are.

interface Table {
  name: string;
  columns: string[];
  /** The column that the database numbers. */
  serial: string | undefined;
  holdsFiles: boolean;
}

export type RowCounts = Record<string, number>;

const BATCH_ROWS = 200;
const BATCH_BYTES = MB;

/** Replaces the rows of every table, and reads them all back. Call it in a transaction, which a fault undoes. */
export async function loadIntoPostgres(file: string, db: Db): Promise<RowCounts> {
  const query: Query = async (text, values = []) =>
    (await db.executeQuery<Row>(CompiledQuery.raw(text, [...values]))).rows;
  using source = openDatabase(file, { fileMustExist: true });
  const counts: RowCounts = {};
  for (const table of tablesOf(source)) {
    const { name, serial } = table;
    const [sent, stored] = [new Tally(table), new Tally(table)];
    await query(`delete from ${quoted(name)}`);
    for (const rows of batchesOf(source.prepare<[], Row>(selectAll(table)).iterate())) {
      sent.add(rows);
      await (db as unknown as Kysely<Record<string, Row>>).insertInto(name).values(rows).execute();
    }
    for await (const rows of rowsInPostgres(query, table)) stored.add(rows);
    counts[name] = sent.assertSameAs(stored);
    if (!serial) continue;
    // Not the highest id: cursors may point past rows that were deleted. A rollback leaves this, so it only rises.
    const last = source.prepare("select seq from sqlite_sequence where name = ?").pluck().get(name) ?? 0;
    await query(
      "select setval(s, greatest($3, nextval(s))) from cast(pg_get_serial_sequence($1, $2) as regclass) s",
      [quoted(name), serial, last],
    );
  }
  return counts;
}

/** Writes a new SQLite file from what an open transaction sees, and reads it all back. */
export async function saveAsSqlite(query: Query, file: string): Promise<void> {
  await migrateFile(file);
  using target = openDatabase(file);
  target.exec("pragma journal_mode = delete; begin");
  for (const table of tablesOf(target)) {
    const { name, columns, serial } = table;
    const [sent, stored] = [new Tally(table), new Tally(table)];
    const insert = target.prepare(`insert into ${quoted(name)} values (${columns.map(() => "?")})`);
    for await (const rows of rowsInPostgres(query, table)) {
      sent.add(rows);
      for (const row of rows) insert.run(columns.map((column) => row[column]));
    }
    stored.add(target.prepare<[], Row>(selectAll(table)).iterate());
    sent.assertSameAs(stored);
    if (!serial) continue;
    const [sequence] = await query("select pg_get_serial_sequence($1, $2) as name", [quoted(name), serial]);
    const [last] = await query(`select last_value from ${sequence?.name}`);
    target.prepare("delete from sqlite_sequence where name = ?").run(name);
    target.prepare("insert into sqlite_sequence values (?, cast(? as integer))").run(name, last?.last_value);
  }
  target.exec("commit");
}

function tablesOf(database: Database.Database): Table[] {
  const tables = database.prepare<[], { name: string; sql: string }>(
    "select name, sql from sqlite_schema where type = 'table' and name not glob 'sqlite_*' and name != 'format'",
  );
  const columnsOf = database.prepare<[string], { name: string; type: string; pk: number }>(
    "select name, lower(type) as type, pk from pragma_table_info(?)",
  );
  return tables.all().map(({ name, sql }) => {
    const columns = columnsOf.all(name);
    return {
      name,
      columns: columns.map((column) => column.name),
      serial: /\bautoincrement\b/i.test(sql) ? columns.find(({ pk }) => pk)?.name : undefined,
      holdsFiles: columns.some(({ type }) => type === "blob"),
    };
  });
}

function selectAll({ name, columns }: Table): string {
  return `select ${columns.map(quoted)} from ${quoted(name)}`;
}

function* batchesOf(rows: Iterable<Row>): Generator<Row[]> {
  let [batch, bytes]: [Row[], number] = [[], 0];
  for (const row of rows) {
    batch.push(row);
    for (const value of Object.values(row))
      if (typeof value === "string" || Buffer.isBuffer(value)) bytes += value.length;
    if (batch.length < BATCH_ROWS && bytes < BATCH_BYTES) continue;
    yield batch;
    [batch, bytes] = [[], 0];
  }
  if (batch.length > 0) yield batch;
}

async function* rowsInPostgres(query: Query, table: Table): AsyncGenerator<Row[]> {
  await query(`declare copied no scroll cursor for ${selectAll(table)}`);
  for (;;) {
    const rows = await query(`fetch ${table.holdsFiles ? 1 : BATCH_ROWS} from copied`);
    if (rows.length === 0) break;
    yield rows;
  }
  await query("close copied");
}

/** Adds up each row's SHA-256, so that two tables compare in any order: some have no key to sort by. */
class Tally {
  private rows = 0;
  private sum = 0n;
  private readonly table: Table;

  constructor(table: Table) {
    this.table = table;
  }

  add(rows: Iterable<Row>): void {
    for (const row of rows) {
      const hash = createHash("sha256");
      for (const column of this.table.columns) {
        // SQLite lets a fraction into an integer column, which the store rounds.
        const value = toParameter(row[column]);
        if (Buffer.isBuffer(value)) hash.update(`${value.length}:`).update(value);
        else hash.update(`${JSON.stringify(value)},`);
      }
      this.sum += BigInt(`0x${hash.digest("hex")}`);
      this.rows++;
    }
  }

  /** Returns the number of rows. */
  assertSameAs(copy: Tally): number {
    if (this.rows === copy.rows && this.sum === copy.sum) return this.rows;
    throw new UserError(`the copy of the table ${this.table.name} differs from its original`);
  }
}
