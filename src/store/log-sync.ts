import { open } from "node:fs/promises";

/**
 * Brings SQLite's write-ahead log to the disk, as `synchronous = FULL` would after each commit.
 * Here it happens off the event loop, and all commits that are waiting share one sync.
 */
export async function openLogSync(database: string): Promise<Record<"sync" | "close", () => Promise<void>>> {
  // The log exists for as long as the database is open. SQLite keeps no lock on it that closing could drop.
  const file = await open(`${database}-wal`, "r+");
  let running: Promise<unknown> = Promise.resolve();
  let next: Promise<void> | undefined;
  return {
    /** A sync that is under way may have begun before the caller's commit, so this waits for the one after it. */
    sync() {
      next ??= running.then(() => {
        next = undefined;
        const syncing = file.datasync();
        running = Promise.allSettled([syncing]);
        return syncing;
      });
      return next;
    },
    async close() {
      await Promise.allSettled([next]);
      await file.close();
    },
  };
}
