import { LRUCache } from "lru-cache";
import { UserError } from "../base/errors.ts";
import { backOff, MINUTE, SECOND } from "../base/time.ts";
import type { Holder } from "../chat/access-watch.ts";
import type { Uses } from "../chat/core.ts";
import { ModelError } from "../model/model.ts";
import { modelSettingsKey } from "../model/settings-key.ts";
import { StoreAway, type Tx } from "../store/store.ts";
import type { Workers } from "../store/workers.ts";
import { BudgetSpent, nextBudgetDay, Unfinished } from "./run.ts";

type Parts = Uses<"settings" | "log" | "store" | "access">;

/** `account` is a wrong key, no credit or an unknown model, and `unfinished` a run that came to no end. */
export type Cause = "account" | "budget" | "unavailable" | "unfinished" | "other";

/** What the runner makes of a failed attempt. */
export interface Setback {
  cause: Cause;
  /** One or two sentences that the person may read. */
  reason: string;
  /** In a row. Finding the budget spent before the first model call is not one. */
  failures: number;
  retryAt: number;
  /** It is not to be tried again. */
  isFinal: boolean;
}

/** One kind of stored background work. The runner decides when each job runs, and what follows a failure. */
export interface JobKind<Job extends { failures: number }> {
  name: "reviews" | "tasks" | "upkeep";
  atOnce: number;
  retry: {
    firstMs(): number;
    longestMs: number;
    /** How many failures of a cause end the job. One that is left out never does. */
    attempts: Partial<Record<Exclude<Cause, "account">, number>>;
  };
  /** The keys of the jobs that are due and whose holders have access, the most urgent first. */
  due(limit: number): Promise<string[]>;
  /** Reads a job under its lock. Resolves with nothing if it cannot start now. */
  claim(key: string): Promise<Job | undefined>;
  /** The job is cut off if they lose access. */
  holderOf(job: Job): Holder;
  run(job: Job, closing: AbortSignal): Promise<void>;
  /** Stores the setback, and tells whoever should know. */
  postpone(tx: Tx, job: Job, setback: Setback): Promise<void>;
  /** Mull is shutting down or the holder has lost access, which is no failure of the job's. */
  interrupted?(job: Job): Promise<void>;
}

const PAUSE_MS = 15 * MINUTE;
/** Several machines get a long queue, of which each node takes its few. */
const QUEUED_FOR_NODES = 1000;

/** Whoever holds it keeps the job from running. It ends with its process, so a crash leaves the job free. */
export function jobLock(kind: JobKind<never>["name"], key: string): string {
  return `${kind}-${key}`;
}

/** Runs the due jobs of one kind, a few at a time. */
export class JobRunner<Job extends { failures: number }> {
  readonly workers: Workers;
  private readonly core: Parts;
  private readonly kind: JobKind<Job>;
  /** A wrong key or an empty account fails every space alike, so all wait, until the settings change. */
  private pause?: { until: number; reason: string; settings: string };
  /** Jobs that stay due but cannot run would otherwise fill every place. */
  private readonly setAside = new LRUCache<string, true>({ ttl: SECOND, ttlAutopurge: true });

  /** By key and cause. The stored count is of all causes, and an outage must not use up the attempts. */
  private readonly failures = new LRUCache<string, Map<Cause, number>>({
    maxSize: 10_000,
    sizeCalculation: () => 1,
  });

  constructor(core: Parts, kind: JobKind<Job>) {
    this.core = core;
    this.kind = kind;
    this.workers = core.store.workers(kind, (key, closing) => this.work(key, closing), core.log);
  }

  /** Why all jobs wait, if they do. */
  get pausedBecause(): string | undefined {
    const { pause } = this;
    const holds =
      pause && pause.until > performance.now() && pause.settings === modelSettingsKey(this.core.settings);
    return holds ? pause.reason : undefined;
  }

  async wakeDue(): Promise<void> {
    const { workers, kind, setAside } = this;
    const { cluster } = this.core.store;
    if (this.pausedBecause || (!cluster && workers.busy >= kind.atOnce)) return;
    const due = await kind.due((cluster ? QUEUED_FOR_NODES : 2 * kind.atOnce) + setAside.size);
    const ready = due.filter((key) => !setAside.has(key) && !workers.isBusy(key));
    await workers.wakeIdle(cluster ? ready : ready.slice(0, Math.max(0, kind.atOnce - workers.busy)));
  }

  /** A person has asked for this job, so it is worth another try whatever went wrong before. */
  tryAgain(key: string): Promise<void> {
    this.pause = undefined;
    this.setAside.delete(key);
    return this.wakeDue();
  }

  private async work(key: string, closing: AbortSignal): Promise<void> {
    const { store, log } = this.core;
    try {
      // `mull chat` and `mull start` may both be serving this home.
      const release = await store.locks.tryAcquire(jobLock(this.kind.name, key));
      const hasRun = release && (await this.attempt(key, closing).finally(release));
      if (!hasRun) this.setAside.set(key, true, { ttl: SECOND / 2 });
    } catch (err) {
      if (closing.aborted) return;
      log.error({ err, kind: this.kind.name, key }, "a job could not be started or put off");
      this.setAside.set(key, true, { ttl: err instanceof StoreAway ? SECOND : MINUTE });
    }
    if (store.cluster) return;
    // The next in line need not wait for the tick.
    setImmediate(
      () => closing.aborted || this.wakeDue().catch((err: unknown) => log.error({ err }, "tick failed")),
    );
  }

  private async attempt(key: string, closing: AbortSignal): Promise<boolean> {
    const { kind } = this;
    const { store, settings, log, access } = this.core;
    const job = this.pausedBecause ? undefined : await kind.claim(key);
    if (!job) return false;
    const tried = modelSettingsKey(settings);
    using watch = access.watch.over(kind.holderOf(job), closing);
    try {
      if (job.failures === 0) this.failures.delete(key);
      await kind.run(job, watch.signal);
    } catch (error) {
      if (watch.signal.aborted) {
        await kind.interrupted?.(job);
        return true;
      }
      const byCause = this.failures.get(key) ?? new Map();
      this.failures.set(key, byCause);
      const setback = setbackOf(error, job.failures, byCause, kind.retry);
      log.warn({ err: error, kind: kind.name, key, failures: setback.failures }, "background job failed");
      if (setback.cause === "account")
        this.pause = { until: performance.now() + PAUSE_MS, reason: setback.reason, settings: tried };
      await store.write((tx) => kind.postpone(tx, job, setback));
    }
    return true;
  }
}

function causeOf(error: unknown): Cause {
  if (error instanceof BudgetSpent) return "budget";
  if (error instanceof Unfinished) return "unfinished";
  const kind = error instanceof ModelError && error.kind;
  return kind === "account" || kind === "unavailable" ? kind : "other";
}

function setbackOf(
  error: unknown,
  earlier: number,
  byCause: Map<Cause, number>,
  retry: JobKind<never>["retry"],
): Setback {
  const cause = causeOf(error);
  const isKnown = error instanceof ModelError || error instanceof Unfinished || error instanceof UserError;
  const reason = isKnown ? error.message : "The cause is in the operator's log.";
  const counts = !(error instanceof BudgetSpent) || error.hadBegun;
  const failures = earlier + Number(counts);
  // The pause is its wait, so that it goes on as soon as that is lifted.
  if (cause === "account") return { cause, reason, failures, retryAt: 0, isFinal: false };
  const retryAt =
    cause === "budget" ? nextBudgetDay() : Date.now() + backOff(failures, retry.firstMs(), retry.longestMs);
  byCause.set(cause, (byCause.get(cause) ?? 0) + Number(counts));
  const isFinal = (byCause.get(cause) ?? 0) >= (retry.attempts[cause] ?? Number.POSITIVE_INFINITY);
  return { cause, reason, failures, retryAt, isFinal };
}
