import type { Store } from "../store/store.ts";
import type { Workers } from "../store/workers.ts";

const QUEUED_FOR_NODES = 1000;

/** Starts due work, a few at a time. Several machines get a long queue, of which each node takes its few. */
export async function wakeDue(
  store: Store,
  workers: Workers,
  atOnce: number,
  due: (limit: number) => Promise<string[]>,
): Promise<void> {
  if (store.cluster) return workers.wakeIdle(await due(QUEUED_FOR_NODES));
  for (const key of await due(2 * atOnce))
    if (workers.busy < atOnce && !workers.isBusy(key)) workers.wake(key);
}
