import type { CompiledQuery } from "kysely";
import type { Home } from "../../base/home.ts";
import { sqliteSnapshot } from "./sqlite.ts";

/** The database at one moment, however much is written to it afterwards. */
export interface Snapshot {
  firstRow(query: CompiledQuery): Promise<unknown>;
  /** Always as a SQLite file, so that any backup can be restored to either database. */
  saveAs(file: string): Promise<void>;
  close(): Promise<void>;
}

export async function snapshotOf(home: Home, url: string | undefined): Promise<Snapshot> {
  return url
    ? (await import("../postgres/snapshot.ts")).postgresSnapshot(url)
    : sqliteSnapshot(home.database);
}
