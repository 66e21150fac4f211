import { mkdirSync } from "node:fs";
import { UserError } from "../base/errors.ts";
import type { Home } from "../base/home.ts";
import { FileLocks } from "../store/locks.ts";

/** Refuses while a bot runs on the home's SQLite database, and keeps one from starting until the work is done. */
export async function whileStopped<Result>(home: Home, work: () => Promise<Result>): Promise<Result> {
  mkdirSync(home.locks, { recursive: true, mode: 0o700 });
  const locks = new FileLocks(home.locks);
  using held = new DisposableStack();
  for (const command of ["start", "chat"]) {
    const release = await locks.tryAcquire(`mull-${command}`);
    if (!release) throw new UserError(`\`mull ${command}\` is running on ${home.root}. Stop it first.`);
    held.defer(release);
  }
  return await work();
}
