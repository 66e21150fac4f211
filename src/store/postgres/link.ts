import { AsyncLocalStorage } from "node:async_hooks";
import { EventEmitter } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { messageOf } from "../../base/errors.ts";
import { KeyedQueue } from "../../base/keyed-queue.ts";
import type { Log } from "../../base/log.ts";
import { SECOND } from "../../base/time.ts";
import type { Locks, Release } from "../locks.ts";
import { connectionTo, isRefusal, lockKey, NEWS, Session } from "./session.ts";

const RECONNECT_MS = 250;
const READERS = 6;

type Connected = Parameters<pg.Pool["connect"]>[0];

/** graphile-worker releases its listener twice if it breaks during a shutdown, which would end the process. */
class ForgivingPool extends pg.Pool {
  override connect(): Promise<pg.PoolClient>;
  override connect(callback: Connected): void;
  override connect(callback?: Connected): unknown {
    if (!callback) return super.connect();
    return super.connect((error, client, release) => {
      let isReleased = false;
      callback(error, client, (fault) => {
        if (!isReleased) release(fault);
        isReleased = true;
      });
    });
  }
}

export function openPool(url: string, max: number): pg.Pool {
  const pool = new ForgivingPool({ ...connectionTo(url), max, query_timeout: 30 * SECOND });
  // Without listeners a broken connection ends the process. The query that meets it reports it.
  return pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
}

/** This process's line to the database: one session after another, for as long as the store is open. */
export class Link implements Locks {
  private latest: Session;
  /** Work stays tied to the session that it began under, also once a newer one has replaced it. */
  private readonly scope = new AsyncLocalStorage<Session>();
  private readonly readers: pg.Pool;
  private readonly topics = new EventEmitter().setMaxListeners(0);
  private readonly announcements = new KeyedQueue();
  private readonly followers: ((session: Session) => void)[] = [];
  private isClosed = false;
  readonly url: string;
  private readonly log: Log;

  constructor(url: string, log: Log) {
    this.url = url;
    this.log = log;
    this.readers = openPool(url, READERS);
    this.latest = this.newSession();
  }

  async open(): Promise<void> {
    await this.latest.open();
    this.watch(this.latest);
  }

  get session(): Session {
    return this.scope.getStore() ?? this.latest;
  }

  /** Calls back now, and whenever the database is back. */
  onEachSession(follower: (session: Session) => void): void {
    this.followers.push(follower);
    if (!this.latest.ended.aborted) follower(this.latest);
  }

  afresh<Result>(work: (lost: AbortSignal) => Result): Result {
    return this.scope.run(this.latest, work, this.latest.ended);
  }

  tryAcquire(name: string): Promise<Release | undefined> {
    return this.session.tryAcquire(name);
  }

  hold<Result>(name: string, work: () => Promise<Result>): Promise<Result> {
    const { session } = this;
    return this.scope.run(session, () => session.hold(name, work));
  }

  /** Resolves with a test of whether any process held a lock just now. */
  async heldLocks(): Promise<(name: string) => boolean> {
    const { rows } = await this.read(
      `select ((classid::bigint << 32) | objid::bigint)::text as key from pg_locks
       where locktype = 'advisory' and objsubid = 1
       and database = (select oid from pg_database where datname = current_database())`,
    );
    const held = new Set(rows.map(({ key }) => key));
    return (name) => held.has(lockKey(name));
  }

  /** A failed read ends the session too, so that no caller can go on to store the failure as its outcome. */
  async read(text: string, values?: unknown[]): Promise<pg.QueryResult> {
    const { session } = this;
    try {
      return await this.readers.query(text, values);
    } catch (error) {
      throw isRefusal(error) ? error : session.end(error);
    }
  }

  publish(topic: string, message = ""): void {
    if (this.latest.ended.aborted) return;
    const payload = JSON.stringify([topic, message]);
    this.announcements
      .run(topic, () => this.readers.query("select pg_notify($1, $2)", [NEWS, payload]))
      .catch((err: unknown) => this.log.debug({ err }, "could not tell the other nodes"));
  }

  subscribe(topic: string, listener: (message: string) => void): () => void {
    this.topics.on(topic, listener);
    return () => void this.topics.off(topic, listener);
  }

  async close(): Promise<void> {
    if (this.isClosed) return;
    // Writes and releases that are under way go first.
    await Promise.race([this.latest.confirm().catch(() => {}), sleep(SECOND, undefined, { ref: false })]);
    this.isClosed = true;
    this.latest.end("the store is closed");
    await this.readers.end();
  }

  private newSession(): Session {
    return new Session(this.url, (payload) => {
      try {
        const [topic, message] = JSON.parse(payload);
        this.topics.emit(topic, message);
      } catch (err) {
        this.log.warn({ err }, "could not act on news from another node");
      }
    });
  }

  private watch(session: Session): void {
    session.ended.addEventListener("abort", () => this.scope.exit(() => void this.reconnect(session)));
  }

  private async reconnect(lost: Session): Promise<void> {
    if (!this.isClosed) this.log.warn({ reason: messageOf(lost.ended.reason) }, "lost the database");
    while (!this.isClosed) {
      await sleep(RECONNECT_MS);
      const session = this.newSession();
      await session.open().catch(() => {});
      if (this.isClosed) session.end("the store is closed");
      if (session.ended.aborted) continue;
      this.latest = session;
      this.watch(session);
      for (const follower of this.followers) follower(session);
      return this.log.info("the database is back");
    }
  }
}
