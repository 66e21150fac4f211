import { dirname } from "node:path";
import Database from "better-sqlite3";
import type { CompiledQuery } from "kysely";
import { UserError } from "../../base/errors.ts";
import { type Home, homeAt } from "../../base/home.ts";
import { openSqliteStore } from "../../store/sqlite.ts";

/** The database at one moment, however much is written to it afterwards. */
export interface Snapshot {
  firstRow(query: CompiledQuery): Promise<unknown>;
  /** Always as a SQLite file, so that any backup can be restored to either database. */
  saveAs(file: string): Promise<void>;
  close(): Promise<void>;
}

export function openDatabase(file: string, options?: Database.Options): Database.Database & Disposable {
  const database = new Database(file, options);
  return Object.assign(database, { [Symbol.dispose]: () => database.close() });
}

export async function snapshotOf(home: Home, url: string | undefined): Promise<Snapshot> {
  if (!url) return sqliteSnapshot(home.database);
  return (await import("../postgres/snapshot.ts")).postgresSnapshot(url);
}

function sqliteSnapshot(file: string): Snapshot {
  const database = new Database(file, { readonly: true });
  // A transaction's view is fixed by its first read, and the backup API copies that view.
  database.exec("begin; select * from format");
  return {
    firstRow: async ({ sql, parameters }) => database.prepare(sql).get(parameters),
    saveAs: async (copy) => void (await database.backup(copy)),
    close: async () => void database.close(),
  };
}

export function assertSound(file: string): void {
  using database = openDatabase(file, { fileMustExist: true });
  const verdict = database.pragma("integrity_check(1)", { simple: true });
  if (verdict !== "ok") throw new UserError(`The database is damaged (${verdict}).`);
}

/** Creates the file, or converts it to the format that this Mull writes. */
export async function migrateFile(file: string): Promise<void> {
  await (await openSqliteStore({ ...homeAt(dirname(file)), database: file })).close();
}

/** Throws unless the copy is sound, and in a format that this Mull reads. */
export async function checkDatabase(copy: string): Promise<void> {
  assertSound(copy);
  await migrateFile(copy);
}
