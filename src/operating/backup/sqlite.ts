import { dirname } from "node:path";
import Database from "better-sqlite3";
import { UserError } from "../../base/errors.ts";
import { homeAt } from "../../base/home.ts";
import { openSqliteStore } from "../../store/sqlite.ts";
import type { Snapshot } from "./database.ts";

export function sqliteSnapshot(file: string): Snapshot {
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
  const database = new Database(file, { fileMustExist: true });
  try {
    const verdict = database.pragma("integrity_check(1)", { simple: true });
    if (verdict !== "ok") throw new UserError(`The database is damaged (${verdict}).`);
  } finally {
    database.close();
  }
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
