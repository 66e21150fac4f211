import type { Log } from "../base/log.ts";

/** Does all the stored work under one key. The signal fires when the process is shutting down. */
export type Drain = (key: string, closing: AbortSignal) => Promise<void>;

export interface WorkKind {
  name: string;
  /** For slow work on several machines: how much of it one node takes. Quick work never waits for it. */
  atOnce?: number;
}

/**
 * Runs one drain at a time for each key, and different keys side by side.
 * The work itself is in the store, so a wake that is lost only delays it until the next tick.
 */
export class Workers {
  protected readonly running = new Map<string, { done: Promise<void>; closing: AbortController }>();
  private readonly wokenAgain = new Set<string>();
  private closed = false;
  private readonly drain: Drain;
  private readonly log: Log;

  constructor(drain: Drain, log: Log) {
    this.drain = drain;
    this.log = log;
  }

  get busy(): number {
    return this.running.size;
  }

  isBusy(key: string): boolean {
    return this.running.has(key);
  }

  wake(key: string): void {
    this.start(key);
  }

  /** Wakes those that nobody is draining. */
  async wakeIdle(keys: string[]): Promise<void> {
    for (const key of keys) if (!this.isBusy(key)) this.wake(key);
  }

  /** Runs work once no other node drains this key. A drain in this process is for the caller to end. */
  interrupt<Result>(_key: string, work: () => Promise<Result>): Promise<Result> {
    return work();
  }

  protected start(key: string): void {
    if (this.closed) return;
    if (this.running.has(key)) {
      this.wokenAgain.add(key);
      return;
    }
    const closing = new AbortController();
    const done = this.drain(key, closing.signal)
      .catch((err: unknown) => closing.signal.aborted || this.log.error({ err, key }, "work failed"))
      .then(() => {
        this.running.delete(key);
        if (this.wokenAgain.delete(key)) this.start(key);
      });
    this.running.set(key, { done, closing });
  }

  async idle(): Promise<void> {
    while (this.busy > 0) await Promise.all([...this.running.values()].map(({ done }) => done));
  }

  close(): Promise<void> {
    this.closed = true;
    for (const { closing } of this.running.values()) closing.abort();
    return this.idle();
  }
}
