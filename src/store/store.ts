import type { Kysely } from "kysely";
import type { Log } from "../base/log.ts";
import type { Cluster } from "./cluster.ts";
import type { Locks } from "./locks.ts";
import type { Tables } from "./schema.ts";
import type { Drain, Workers, WorkKind } from "./workers.ts";

export type Db = Kysely<Tables>;

/** Inside a transaction, query through its `db` only: SQLite has one connection, and the store's would wait. */
export interface Tx {
  db: Db;
  afterCommit(action: () => void): void;
}

/** The database cannot be reached, or the locks that this work began under are lost. The work resumes later. */
export class StoreAway extends Error {}

export interface Store {
  db: Db;
  locks: Locks;
  /** Present when several machines share the store. */
  cluster?: Cluster;
  workers(kind: WorkKind, drain: Drain, log: Log): Workers;
  /** One transaction, on disk when the promise resolves. */
  write<Result>(work: (tx: Tx) => Promise<Result>): Promise<Result>;
  /**
   * One transaction that survives a crash of the process at once, and a power cut from the next `write` on.
   * For steps that can be taken again from what is already on disk.
   */
  writeUnsynced<Result>(work: (tx: Tx) => Promise<Result>): Promise<Result>;
  /**
   * Clears the store's files in the home of rows that were deleted or overwritten.
   * The write-ahead log is quick to clear, while `all` rebuilds the database, and other queries wait for that.
   */
  purge(extent: "log" | "all"): Promise<void>;
  close(): Promise<void>;
}

export async function inTransaction<Result>(db: Db, work: (tx: Tx) => Promise<Result>): Promise<Result> {
  const actions: (() => void)[] = [];
  const afterCommit = (action: () => void): void => void actions.push(action);
  const result = await db.transaction().execute((transaction) => work({ db: transaction, afterCommit }));
  for (const action of actions) action();
  return result;
}
