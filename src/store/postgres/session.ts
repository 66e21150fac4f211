import { hash } from "node:crypto";
import { setMaxListeners } from "node:events";
import pg from "pg";
import { messageOf } from "../../base/errors.ts";
import { KeyedQueue } from "../../base/keyed-queue.ts";
import { SECOND } from "../../base/time.ts";
import { PolledLocks, type Release } from "../locks.ts";
import { StoreAway } from "../store.ts";
import { types } from "./values.ts";

/** How long the server waits for a silent node before it ends the node's session, and with it its locks. */
const SILENCE_MS = 10 * SECOND;
const HEARTBEAT_MS = SECOND;
/** The two-number form of a key has a range of its own, apart from the named locks. */
const BEGIN = "begin; select pg_advisory_xact_lock(1836412012, 0)";
export const NEWS = "mull";

export function connectionTo(url: string): pg.ClientConfig {
  return { connectionString: url, types, application_name: "mull", connectionTimeoutMillis: 5 * SECOND };
}

export function lockKey(name: string): string {
  return hash("sha256", name, "buffer").readBigInt64BE().toString();
}

/** Whether the statement was at fault, rather than the connection or the server. */
export function isRefusal(error: unknown): boolean {
  return error instanceof pg.DatabaseError && !/^(08|53|57P|25P03|25006)/.test(error.code ?? "");
}

/**
 * One spell of contact with the database. A single connection holds this process's locks and carries its
 * writes, so the server ends both together, and nothing can be written under a lock that has been lost.
 */
export class Session extends PolledLocks {
  private readonly ending = new AbortController();
  readonly ended = this.ending.signal;
  private readonly writer: pg.Client;
  /** Apart from the writer, since a server that is stuck sending news to a frozen node would not time it out. */
  private readonly listener: pg.Client;
  private readonly statements = new KeyedQueue();
  /** PostgreSQL would grant a session its own lock twice. */
  private readonly held = new Set<string>();

  constructor(url: string, onNews: (payload: string) => void) {
    super();
    setMaxListeners(0, this.ended);
    this.writer = new pg.Client(connectionTo(url));
    this.listener = new pg.Client({ ...connectionTo(url), query_timeout: SILENCE_MS });
    this.listener.on("notification", ({ payload = "" }) => onNews(payload));
    for (const client of [this.writer, this.listener]) client.on("error", (error) => this.end(error));
  }

  async open(): Promise<void> {
    const limits = ["idle_session_timeout", "idle_in_transaction_session_timeout", "tcp_user_timeout"];
    const setUp = limits.map((name) => `set ${name} = ${SILENCE_MS};`).join("");
    try {
      await Promise.all([this.writer.connect(), this.listener.connect()]);
      await Promise.all([this.writer.query(setUp), this.listener.query(`${setUp} listen ${NEWS}`)]);
    } catch (error) {
      throw this.end(error);
    }
    this.beat(() => this.confirm());
    // The writer may rightly wait long for its turn, so it is the listener that notices a cut line.
    this.beat(() => this.listener.query("select"));
  }

  /** Returns the error for work that depended on it. */
  end(cause: unknown): StoreAway {
    if (!this.ended.aborted) {
      this.ending.abort(new StoreAway(`The database is out of reach: ${messageOf(cause)}`));
      for (const client of [this.writer, this.listener]) client.end().catch(() => {});
    }
    return this.ended.reason;
  }

  async confirm(): Promise<void> {
    await this.alone("select");
  }

  /** Waits until no other transaction is open on any node. Call the result after the commit or rollback. */
  begin(): Promise<() => void> {
    return new Promise((resolve, reject) => {
      this.statements
        .run("", async () => {
          await this.query(BEGIN).catch((error: unknown) => Promise.reject(this.end(error)));
          await new Promise<void>((finish) => resolve(finish));
        })
        .catch(reject);
    });
  }

  /** For whoever has the turn. */
  async query(text: string, values?: unknown[]): Promise<pg.QueryResult> {
    this.ended.throwIfAborted();
    try {
      return await this.writer.query(text, values);
    } catch (error) {
      throw isRefusal(error) ? error : this.end(error);
    }
  }

  async tryAcquire(name: string): Promise<Release | undefined> {
    this.ended.throwIfAborted();
    if (this.held.has(name)) return undefined;
    this.held.add(name);
    const key = lockKey(name);
    const { rows } = await this.alone(`select pg_try_advisory_lock($1) as granted`, [key]);
    if (!rows[0].granted) return void this.held.delete(name);
    return () => {
      this.held.delete(name);
      this.alone("select pg_advisory_unlock($1)", [key]).catch(() => {});
    };
  }

  /** A fault here would leave it unknown which locks are held. */
  private alone(text: string, values?: unknown[]): Promise<pg.QueryResult> {
    return this.statements
      .run("", () => this.query(text, values))
      .catch((error: unknown) => Promise.reject(this.end(error)));
  }

  private beat(ask: () => Promise<unknown>): void {
    const once = (): Promise<unknown> =>
      ask().then(
        () => this.beat(ask),
        (error: unknown) => this.end(error),
      );
    setTimeout(once, HEARTBEAT_MS).unref();
  }
}
