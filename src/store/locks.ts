import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import Database from "better-sqlite3";
import { hasCode } from "../base/errors.ts";
import { KeyedQueue } from "../base/keyed-queue.ts";

export type Release = () => void;

/** Named locks that hold across processes, and end with the process that holds them. */
export interface Locks {
  tryAcquire(name: string): Promise<Release | undefined>;
  hold<Result>(name: string, work: () => Promise<Result>): Promise<Result>;
}

/** Waits for a lock by asking again, so that the wait blocks neither the process nor a connection. */
export abstract class PolledLocks implements Locks {
  private readonly waiting = new KeyedQueue();

  abstract tryAcquire(name: string): Promise<Release | undefined>;

  hold<Result>(name: string, work: () => Promise<Result>): Promise<Result> {
    return this.waiting.run(name, async () => {
      for (;;) {
        const release = await this.tryAcquire(name);
        if (release) return work().finally(release);
        await sleep(10);
      }
    });
  }
}

/** Node has no file locks, but SQLite does: an exclusive transaction on an empty file is one. */
export class FileLocks extends PolledLocks {
  /** Keeps each held file from the garbage collector, which would close it. */
  private readonly held = new Set<Database.Database>();
  private readonly folder: string;

  constructor(folder: string) {
    super();
    this.folder = folder;
  }

  async tryAcquire(name: string): Promise<Release | undefined> {
    const file = new Database(join(this.folder, encodeURIComponent(name)), { timeout: 0 });
    try {
      file.exec("pragma journal_mode = memory; begin exclusive");
    } catch (error) {
      file.close();
      if (hasCode(error, "SQLITE_BUSY")) return undefined;
      throw error;
    }
    this.held.add(file);
    return () => void this.held.delete(file.close());
  }
}
