import { setTimeout as sleep } from "node:timers/promises";
import type { Log } from "../../base/log.ts";
import { SECOND } from "../../base/time.ts";
import type { Cluster } from "../cluster.ts";
import type { Drain, WorkKind } from "../workers.ts";
import { explained } from "./faults.ts";
import type { Link } from "./link.ts";
import type { Lane, Queue } from "./queue.ts";
import { SharedWorkers } from "./workers.ts";

const QUICK_AT_ONCE = 32;

export class Nodes implements Cluster {
  private readonly quick: Lane = { atOnce: QUICK_AT_ONCE, tasks: {} };
  private readonly lanes = [this.quick];
  private queue: Queue | undefined;
  private readonly link: Link;
  private readonly log: Log;

  constructor(link: Link, log: Log) {
    this.link = link;
    this.log = log;
  }

  workers(kind: WorkKind, drain: Drain): SharedWorkers {
    const { name, atOnce } = kind;
    const openQueue = (): Queue | undefined => (this.queue?.isOpen ? this.queue : undefined);
    const workers = new SharedWorkers(kind, drain, this.link, openQueue, this.log);
    const take = (key: string): Promise<void> => workers.take(key);
    if (atOnce) this.lanes.push({ atOnce, tasks: { [name]: take } });
    else this.quick.tasks[name] = take;
    return workers;
  }

  async join(): Promise<void> {
    const { Queue } = await import("./queue.ts");
    this.queue = new Queue(this.link, this.lanes, this.log);
    await this.queue.join().catch((error: unknown) => Promise.reject(explained(error)));
  }

  leave(): void {
    this.queue?.leave();
  }

  afresh<Result>(work: (lost: AbortSignal) => Result): Result {
    return this.link.afresh(work);
  }

  confirm(): Promise<void> {
    return this.link.session.confirm();
  }

  publish(topic: string, message?: string): void {
    this.link.publish(topic, message);
  }

  subscribe(topic: string, listener: (message: string) => void): () => void {
    return this.link.subscribe(topic, listener);
  }

  async tidy(): Promise<void> {
    await this.queue?.tidy();
  }

  async close(): Promise<void> {
    const { queue } = this;
    this.queue = undefined;
    await Promise.race([queue?.close(), sleep(SECOND, undefined, { ref: false })]);
    await this.link.close();
  }
}
