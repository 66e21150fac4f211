import { Kysely } from "kysely";
import { UserError } from "../../base/errors.ts";
import type { Log } from "../../base/log.ts";
import { migrate } from "../migrate.ts";
import type { Tables } from "../schema.ts";
import { inTransaction, type Store, StoreAway } from "../store.ts";
import { dialectOn } from "./dialect.ts";
import { Link } from "./link.ts";
import { Nodes } from "./nodes.ts";

/** Import this file with `await import()`, so that a home on SQLite never loads it. */
export async function openPostgresStore(url: string, log: Log): Promise<Store> {
  const link = new Link(url, log);
  const db = new Kysely<Tables>({ dialect: dialectOn(link) });
  try {
    await link.open();
    await db.transaction().execute(migrate);
  } catch (error) {
    await link.close();
    if (!(error instanceof StoreAway)) throw error;
    throw new UserError(`${error.message}. Check MULL_DATABASE_URL, which needs PostgreSQL 14 or later.`);
  }
  const nodes = new Nodes(link, log);
  return {
    db,
    locks: link,
    cluster: nodes,
    workers: (kind, drain) => nodes.workers(kind, drain),
    write: (work) => inTransaction(db, work),
    jot: (work) => inTransaction(db, work),
    // The home holds no file of this store.
    purge: async () => {},
    close: () => nodes.close(),
  };
}
