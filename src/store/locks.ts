import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import Database from "better-sqlite3";
import { hasCode } from "../base/errors.ts";

export type Release = () => void;

/** Named locks that hold across processes, and end with the process that holds them. */
export interface Locks {
  tryAcquire(name: string): Promise<Release | undefined>;
  hold<Result>(name: string, work: () => Promise<Result>): Promise<Result>;
}

/** Node has no file locks, but SQLite does: an exclusive transaction on an empty file is one. */
export class FileLocks implements Locks {
  private readonly queues = new Map<string, Promise<unknown>>();
  /** Keeps each held file from the garbage collector, which would close it. */
  private readonly held = new Set<Database.Database>();

  constructor(private readonly folder: string) {}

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

  hold<Result>(name: string, work: () => Promise<Result>): Promise<Result> {
    const result = (this.queues.get(name) ?? Promise.resolve()).then(async () => {
      const release = await this.acquire(name);
      return work().finally(release);
    });
    const turn: Promise<unknown> = Promise.allSettled([result]).then(
      () => this.queues.get(name) === turn && this.queues.delete(name),
    );
    this.queues.set(name, turn);
    return result;
  }

  private async acquire(name: string): Promise<Release> {
    for (;;) {
      const release = await this.tryAcquire(name);
      if (release) return release;
      await sleep(10);
    }
  }
}
