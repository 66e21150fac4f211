import { HandleEmptyInListsPlugin, Kysely, replaceWithNoncontingentExpression } from "kysely";
import { UserError } from "../../base/errors.ts";
import type { Log } from "../../base/log.ts";
import { migrate } from "../migrate.ts";
import type { Tables } from "../schema.ts";
import { inTransaction, type Store } from "../store.ts";
import { dialectOn } from "./dialect.ts";
import { explained } from "./faults.ts";
import { Link } from "./link.ts";
import { Nodes } from "./nodes.ts";

/** SQLite takes `in ()`, and PostgreSQL does not. */
const plugins = [new HandleEmptyInListsPlugin({ strategy: replaceWithNoncontingentExpression })];

async function connect(url: string, log: Log): Promise<{ link: Link; db: Kysely<Tables> }> {
  const link = new Link(url, log);
  const db = new Kysely<Tables>({ dialect: dialectOn(link), plugins });
  try {
    await link.open();
    // In another encoding, the first message with an emoji could not be stored, and would hold up all later ones.
    const [{ server_encoding: encoding }] = (await link.read("show server_encoding")).rows;
    if (encoding !== "UTF8") throw new UserError(`The database is in ${encoding}, and needs UTF8.`);
    await db.transaction().execute(migrate);
    return { link, db };
  } catch (error) {
    await link.close();
    throw error;
  }
}

/** Import this file with `await import()`, so that a home on SQLite never loads it. */
export async function openPostgresStore(url: string, log: Log): Promise<Store> {
  const { link, db } = await connect(url, log).catch((error: unknown) => Promise.reject(explained(error)));
  const nodes = new Nodes(link, log);
  return {
    db,
    locks: link,
    cluster: nodes,
    workers: (kind, drain) => nodes.workers(kind, drain),
    write: (work) => inTransaction(db, work),
    writeUnsynced: (work) => inTransaction(db, work),
    // The home holds no file of this store.
    purge: async () => {},
    close: () => nodes.close(),
  };
}
