import { setTimeout as sleep } from "node:timers/promises";

/** Retries until the check passes. The platforms also serve `npm run chaos`, where vitest's own cannot run. */
export async function eventually<Result>(check: () => Result, timeoutMs = 30_000): Promise<Result> {
  for (const deadline = Date.now() + timeoutMs; ; await sleep(20)) {
    try {
      return check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}
