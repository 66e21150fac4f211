import { setTimeout as sleep } from "node:timers/promises";
import { HandleEmptyInListsPlugin, Kysely, replaceWithNoncontingentExpression } from "kysely";
import { UserError } from "../../base/errors.ts";
import type { Log } from "../../base/log.ts";
import { SECOND } from "../../base/time.ts";
import { migrate } from "../migrate.ts";
import type { Tables } from "../schema.ts";
import { inTransaction, type Store } from "../store.ts";
import { dialectOn } from "./dialect.ts";
import { explained } from "./faults.ts";
import { Link } from "./link.ts";
import type { Lane, Queue } from "./queue.ts";
import { SharedWorkers } from "./workers.ts";

const QUICK_AT_ONCE = 32;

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
  const quick: Lane = { atOnce: QUICK_AT_ONCE, tasks: {} };
  const lanes = [quick];
  let queue: Queue | undefined;
  const openQueue = (): Queue | undefined => (queue?.isOpen ? queue : undefined);
  return {
    db,
    locks: link,
    cluster: {
      async join() {
        const { Queue } = await import("./queue.ts");
        queue = new Queue(link, lanes, log);
        await queue.join().catch((error: unknown) => Promise.reject(explained(error)));
      },
      leave: () => queue?.leave(),
      afresh: (work) => link.afresh(work),
      confirm: () => link.session.confirm(),
      publish: (topic, message) => link.publish(topic, message),
      subscribe: (topic, listener) => link.subscribe(topic, listener),
      tidy: async () => queue?.tidy(),
    },
    workers(kind, drain) {
      const { name, atOnce } = kind;
      const workers = new SharedWorkers(kind, drain, link, openQueue, log);
      const take = (key: string): Promise<void> => workers.take(key);
      if (atOnce) lanes.push({ atOnce, tasks: { [name]: take } });
      else quick.tasks[name] = take;
      return workers;
    },
    write: (work) => inTransaction(db, work),
    writeUnsynced: (work) => inTransaction(db, work),
    // The home holds no file of this store.
    purge: async () => {},
    async close() {
      const closing = queue?.close();
      queue = undefined;
      await Promise.race([closing, sleep(SECOND, undefined, { ref: false })]);
      await link.close();
    },
  };
}
