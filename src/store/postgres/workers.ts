import { addAbortListener } from "node:events";
import type { Log } from "../../base/log.ts";
import { type Drain, Workers, type WorkKind } from "../workers.ts";
import type { Link } from "./link.ts";
import type { Queue } from "./queue.ts";

const INTERRUPT_EVERY_MS = 250;

/** Runs one drain at a time for each key among all nodes. `busy` and `idle` speak of this process alone. */
export class SharedWorkers extends Workers {
  private readonly holding = new Map<string, AbortController>();
  private readonly kind: WorkKind;
  private readonly link: Link;
  private readonly queue: () => Queue | undefined;

  /** `queue` returns nothing in a process that keeps its work to itself. */
  constructor(kind: WorkKind, drain: Drain, link: Link, queue: () => Queue | undefined, log: Log) {
    super((key, closing) => link.afresh((lost) => this.guarded(key, drain, [closing, lost])), log);
    this.kind = kind;
    this.link = link;
    this.queue = queue;
    link.subscribe(`again ${kind.name}`, (key) => this.holding.has(key) && this.start(key));
    link.subscribe(`interrupt ${kind.name}`, (key) => this.holding.get(key)?.abort());
  }

  override wake(key: string): void {
    const queue = this.queue();
    if (queue && !this.holding.has(key)) queue.add(this.kind.name, key);
    else this.start(key);
  }

  override async wakeIdle(keys: string[]): Promise<void> {
    if (keys.length === 0) return;
    const isHeld = await this.link.heldLocks();
    const idle = keys.filter((key) => !this.isBusy(key) && !isHeld(this.lockOf(key)));
    // It is the queue that keeps a node to its limit, and `mull chat` has none.
    const { atOnce } = this.kind;
    await super.wakeIdle(atOnce && !this.queue() ? idle.slice(0, Math.max(0, atOnce - this.busy)) : idle);
  }

  override async interrupt<Result>(key: string, work: () => Promise<Result>): Promise<Result> {
    const ask = (): void => this.link.publish(`interrupt ${this.kind.name}`, key);
    // Another node may take the key between the end of one drain and this turn at the lock.
    using asking = setInterval(ask, INTERRUPT_EVERY_MS);
    ask();
    return await this.link.hold(this.lockOf(key), () => {
      clearInterval(asking);
      return work();
    });
  }

  /** Carries out a job. One for a key that is being drained here takes up no second place. */
  async take(key: string): Promise<void> {
    const wasBusy = this.isBusy(key);
    this.start(key);
    if (!wasBusy) while (this.isBusy(key)) await this.running.get(key)?.done;
  }

  private lockOf(key: string): string {
    return `drain ${this.kind.name} ${key}`;
  }

  private async guarded(key: string, drain: Drain, ends: AbortSignal[]): Promise<void> {
    if (ends.some(({ aborted }) => aborted)) return;
    const stopper = new AbortController();
    using cleanup = new DisposableStack();
    for (const end of ends) cleanup.use(addAbortListener(end, () => stopper.abort()));
    try {
      const release = await this.link.tryAcquire(this.lockOf(key));
      if (!release) return this.link.publish(`again ${this.kind.name}`, key);
      cleanup.defer(release);
      this.holding.set(key, stopper);
      cleanup.defer(() => void this.holding.delete(key));
      if (!stopper.signal.aborted) await drain(key, stopper.signal);
    } catch (error) {
      if (!stopper.signal.aborted) throw error;
    }
  }
}
