import { EventEmitter } from "node:events";
import { Logger, makeWorkerUtils, runTaskList, type WorkerPool, type WorkerUtils } from "graphile-worker";
import type pg from "pg";
import * as z from "zod";
import type { Log } from "../../base/log.ts";
import { SECOND } from "../../base/time.ts";
import { type Link, openPool } from "./link.ts";
import type { Session } from "./session.ts";

/** Jobs of one lane share its places, and never wait for those of another. */
export interface Lane {
  atOnce: number;
  tasks: Record<string, (key: string) => Promise<void>>;
}

const payloadSchema = z.object({ key: z.string() });
const SPARE_CONNECTIONS = 4;

/**
 * Hands keys to whichever node has room. A job is only a hint: the work is in the store and a lock guards it,
 * so the jobs of a dead node need no rescue. The next tick adds new ones.
 */
export class Queue {
  private readonly connections: pg.Pool;
  private readonly logger: Logger;
  private readonly unsent = new Map<string, { identifier: string; payload: { key: string } }>();
  private sending: Promise<void> | undefined;
  private utils: WorkerUtils | undefined;
  private pools: WorkerPool[] = [];
  private hasLeft = false;
  private readonly link: Link;
  private readonly lanes: Lane[];
  private readonly log: Log;

  constructor(link: Link, lanes: Lane[], log: Log) {
    this.link = link;
    this.lanes = lanes;
    this.log = log;
    // Each lane keeps one connection to listen on.
    this.connections = openPool(link.url, lanes.length + SPARE_CONNECTIONS);
    this.logger = new Logger(() => (level, message) => level === "error" && log.debug(message));
  }

  get isOpen(): boolean {
    return this.utils !== undefined && !this.hasLeft;
  }

  async join(): Promise<void> {
    this.utils = await this.link.hold("queue-schema", () =>
      makeWorkerUtils({ pgPool: this.connections, logger: this.logger }),
    );
    this.link.onEachSession((session) => this.work(session));
  }

  add(identifier: string, key: string): void {
    this.unsent.set(`${identifier} ${key}`, { identifier, payload: { key } });
    this.sending ??= Promise.resolve().then(() => this.send());
  }

  /** Removes the jobs that dead nodes had taken, and those that a clock set back has left in the future. */
  async tidy(): Promise<void> {
    await this.utils?.cleanup({ tasks: ["DELETE_PERMAFAILED_JOBS"] });
    await this.utils?.withPgClient((client) =>
      client.query(
        "select graphile_worker.remove_job(key) from graphile_worker.jobs where run_at > now() and key is not null",
      ),
    );
  }

  leave(): void {
    this.hasLeft = true;
    this.stopPools();
  }

  async close(): Promise<void> {
    this.leave();
    await Promise.allSettled([this.sending, ...this.pools.map(({ promise }) => promise)]);
    await this.connections.end();
  }

  private async send(): Promise<void> {
    while (this.unsent.size > 0) {
      // In one order on every node, or two batches could deadlock.
      const jobs = [...this.unsent]
        .sort(([a], [b]) => (a < b ? -1 : 1))
        .map(([jobKey, job]) => ({ ...job, jobKey, maxAttempts: 1 }));
      this.unsent.clear();
      await this.utils
        ?.addJobs(jobs, true)
        .catch((err: unknown) => this.log.warn({ err }, "could not queue"));
    }
    this.sending = undefined;
  }

  /** New pools for each session, since an old one waits up to a minute before it listens again. */
  private work(session: Session): void {
    if (this.hasLeft) return;
    session.ended.addEventListener("abort", () => this.stopPools());
    this.pools = this.lanes.map(({ atOnce, tasks }) => {
      const taskList = Object.entries(tasks).map(([name, task]) => [
        name,
        (payload: unknown) => task(payloadSchema.parse(payload).key),
      ]);
      const worker = {
        concurrentJobs: atOnce,
        pollInterval: 10 * SECOND,
        // Without batching, a job that cannot be marked as done is an unhandled rejection.
        completeJobBatchDelay: 10,
        failJobBatchDelay: 10,
      };
      const events = new EventEmitter();
      const options = { logger: this.logger, events, noHandleSignals: true, preset: { worker } };
      const pool = runTaskList(options, Object.fromEntries(taskList), this.connections);
      pool.promise.catch((error: unknown) => session.end(error));
      return pool;
    });
  }

  private stopPools(): void {
    for (const pool of this.pools) Promise.resolve(pool.gracefulShutdown()).catch(() => {});
  }
}
