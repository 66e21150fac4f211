import { type FileHandle, open } from "node:fs/promises";

/**
 * Brings SQLite's write-ahead log to the disk, as `synchronous = FULL` would after each commit.
 * Here it happens off the event loop, and all commits that are waiting share one sync.
 */
export class LogSync {
  private running: Promise<unknown> = Promise.resolve();
  private next: Promise<void> | undefined;
  private readonly file: FileHandle;

  private constructor(file: FileHandle) {
    this.file = file;
  }

  /** The log exists for as long as the database is open. SQLite keeps no lock on it that closing could drop. */
  static async of(database: string): Promise<LogSync> {
    return new LogSync(await open(`${database}-wal`, "r+"));
  }

  /** A sync that is under way may have begun before the caller's commit, so this waits for the one after it. */
  sync(): Promise<void> {
    this.next ??= this.running.then(() => {
      this.next = undefined;
      const syncing = this.file.datasync();
      this.running = Promise.allSettled([syncing]);
      return syncing;
    });
    return this.next;
  }

  async close(): Promise<void> {
    await Promise.allSettled([this.next]);
    await this.file.close();
  }
}
