import Database from "better-sqlite3";
import { UserError } from "../../base/errors.ts";
import type { Home } from "../../base/home.ts";
import { openSqliteStore } from "../../store/sqlite.ts";

// All that backups know of the kind of database.

/** The database at one moment, however much is written to it afterwards. */
export interface Snapshot {
  /** Differs once anything has landed in the space. */
  landingsOf(space: string): string;
  saveInto(copy: Home): Promise<void>;
  close(): void;
}

export function snapshotOf(home: Home): Snapshot {
  const database = new Database(home.database, { readonly: true });
  // A transaction's view is fixed by its first read, and the backup API copies that view.
  database.exec("begin; select * from format");
  const landings = database.prepare(
    "select count(*), max(l.id) from changes c join landings l on l.change = c.id where c.space = ?",
  );
  return {
    landingsOf: (space) => JSON.stringify(landings.raw().get(space)),
    saveInto: async (copy) => void (await database.backup(copy.database)),
    close: () => database.close(),
  };
}

export function assertSound(home: Home): void {
  const database = new Database(home.database, { fileMustExist: true });
  try {
    const verdict = database.pragma("integrity_check(1)", { simple: true });
    if (verdict !== "ok") throw new UserError(`The database is damaged (${verdict}).`);
  } finally {
    database.close();
  }
}

/** Throws unless the copy is sound, and in a format that this Mull reads. */
export async function checkDatabase(copy: Home): Promise<void> {
  assertSound(copy);
  await (await openSqliteStore(copy)).close();
}
