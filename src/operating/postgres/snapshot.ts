import type { Snapshot } from "../backup/sqlite.ts";
import { connect } from "./client.ts";
import { saveAsSqlite } from "./tables.ts";

export async function postgresSnapshot(url: string): Promise<Snapshot> {
  const { query, close } = await connect(url);
  try {
    await query("begin isolation level repeatable read read only");
    // A transaction's view is fixed by its first read.
    await query("select");
  } catch (error) {
    await close();
    throw error;
  }
  return {
    firstRow: async ({ sql, parameters }) => (await query(sql, parameters))[0],
    saveAs: (file) => saveAsSqlite(query, file),
    close,
  };
}
