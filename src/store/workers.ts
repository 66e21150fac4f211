import type { Log } from "../base/log.ts";

/** Does all the stored work under one key. The signal fires when the process is shutting down. */
export type Drain = (key: string, closing: AbortSignal) => Promise<void>;

/**
 * Runs one drain at a time for each key, and different keys side by side.
 * The work itself is in the store, so a wake that is lost only delays it until the next tick.
 */
export class Workers {
  private readonly running = new Map<string, { done: Promise<void>; closing: AbortController }>();
  private readonly wokenAgain = new Set<string>();
  private closed = false;

  constructor(
    private readonly drain: Drain,
    private readonly log: Log,
  ) {}

  get busy(): number {
    return this.running.size;
  }

  isBusy(key: string): boolean {
    return this.running.has(key);
  }

  wake(key: string): void {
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
        if (this.wokenAgain.delete(key)) this.wake(key);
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
