import { realpathSync } from "node:fs";
import Database from "better-sqlite3";
import {
  CompiledQuery,
  type DatabaseConnection,
  Kysely,
  SqliteAdapter,
  type SqliteDatabase,
  SqliteDriver,
  SqliteIntrospector,
  SqliteQueryCompiler,
  type SqliteStatement,
} from "kysely";
import { LRUCache } from "lru-cache";
import type { Home } from "../base/home.ts";
import { FileLocks } from "./locks.ts";
import { openLogSync } from "./log-sync.ts";
import { migrate } from "./migrate.ts";
import type { Tables } from "./schema.ts";
import { inTransaction, type Store } from "./store.ts";
import { Workers } from "./workers.ts";

/** Leaves the turns at the one connection to the driver. Kysely's own lock wakes every waiter at each release. */
class QueuedAdapter extends SqliteAdapter {
  override get supportsMultipleConnections(): boolean {
    return true;
  }
}

class ImmediateDriver extends SqliteDriver {
  private readonly database: Database.Database;
  /** The first holds the connection. */
  private readonly turns: (() => void)[] = [];

  constructor(database: Database.Database) {
    super({ database: reusingStatements(database) });
    this.database = database;
  }

  override async acquireConnection(): Promise<DatabaseConnection> {
    const { promise, resolve } = Promise.withResolvers<void>();
    if (this.turns.push(resolve) > 1) await promise;
    return super.acquireConnection();
  }

  override async releaseConnection(): Promise<void> {
    this.turns.shift();
    this.turns[0]?.();
  }

  // On a full disk SQLite has rolled back by itself, and a second rollback's error would hide the cause.
  override async rollbackTransaction(connection: DatabaseConnection): Promise<void> {
    if (this.database.inTransaction) await super.rollbackTransaction(connection);
  }

  // A deferred transaction that reads and then writes fails outright if another process wrote in between.
  override async beginTransaction(connection: DatabaseConnection): Promise<void> {
    await connection.executeQuery(CompiledQuery.raw("begin immediate"));
  }
}

/** SQLite plans a query anew whenever a bare parameter is bound, but not when it stands in an expression. */
class OnePlanCompiler extends SqliteQueryCompiler {
  protected override getCurrentParameterPlaceholder(): string {
    return "+?";
  }
}

/** Kysely prepares each query anew, which costs more than running most of them. */
function reusingStatements(database: Database.Database): SqliteDatabase {
  const statements = new LRUCache<string, SqliteStatement>({
    max: 300,
    memoMethod: (sql) => database.prepare(sql),
  });
  return { prepare: (sql) => statements.memo(sql), close: () => database.close() };
}

function purge(database: Database.Database, extent: "log" | "all"): void {
  // `secure_delete` misses the copies that rows leave behind when they move between pages.
  if (extent === "all") database.exec("vacuum");
  const isBusy = database.pragma("wal_checkpoint(truncate)", { simple: true });
  if (isBusy) throw new Error("another process is reading the write-ahead log, so it cannot be cleared");
}

export async function openSqliteStore(home: Home): Promise<Store> {
  const database = new Database(home.database);
  for (const pragma of ["journal_mode = WAL", "synchronous = FULL", "secure_delete = ON"])
    database.pragma(pragma);
  const db = new Kysely<Tables>({
    dialect: {
      createDriver: () => new ImmediateDriver(database),
      createAdapter: () => new QueuedAdapter(),
      createQueryCompiler: () => new OnePlanCompiler(),
      createIntrospector: (kysely) => new SqliteIntrospector(kysely),
    },
  });
  await db.transaction().execute(migrate);
  // SQLite follows a link to the database, and keeps the log beside the real file.
  const wal = await openLogSync(realpathSync(home.database));
  const writeUnsynced: Store["writeUnsynced"] = (work) =>
    db.connection().execute((connection) => {
      database.exec("pragma synchronous = NORMAL");
      return inTransaction(connection, work).finally(() => database.exec("pragma synchronous = FULL"));
    });
  return {
    db,
    locks: new FileLocks(home.locks),
    workers: (_, drain, log) => new Workers(drain, log),
    async write(work) {
      const actions: (() => void)[] = [];
      const result = await writeUnsynced(({ db }) =>
        work({ db, afterCommit: (action) => void actions.push(action) }),
      );
      await wal.sync();
      for (const action of actions) action();
      return result;
    },
    writeUnsynced,
    purge: (extent) => db.connection().execute(async () => purge(database, extent)),
    close: () => wal.close().finally(() => db.destroy()),
  };
}
