import { onSettingsChange } from "../base/settings.ts";
import type { Uses } from "../chat/core.ts";
import { reloadSettings } from "../operating/settings.ts";
import type { Cluster } from "../store/cluster.ts";
import { SharedAccess } from "./access.ts";
import { followPurges, purgeIndexes } from "./caches.ts";

// What differs when Mull runs on several machines. Only then is this folder loaded.

type Parts = Uses<"settings" | "log" | "store" | "workspace" | "outbox">;

export { homeOfNode } from "./caches.ts";
export { heldByOneNode } from "./connection.ts";
export { eventsAcrossNodes } from "./events.ts";

/** The parts of the core that a node replaces, and what it does each second. */
export function nodeParts(
  core: Parts,
  cluster: Cluster,
): { core: Uses<"access" | "store">; tick(): Promise<void> } {
  const { store, workspace } = core;
  shareReloads(core, cluster);
  return {
    core: {
      access: new SharedAccess(store, core.outbox, core.settings),
      store: {
        ...store,
        purge: async (extent) => (extent === "all" ? purgeIndexes(store, workspace.home) : undefined),
      },
    },
    tick: () => followPurges(store.db, workspace.home),
  };
}

/** Each node also watches `.env`, but a network volume may show a file's old date for a minute. */
function shareReloads(core: Parts, cluster: Cluster): void {
  let isFollowing = false;
  onSettingsChange(core.settings, () => isFollowing || cluster.publish("reload"));
  cluster.subscribe("reload", () => {
    isFollowing = true;
    try {
      reloadSettings(core);
    } finally {
      isFollowing = false;
    }
  });
}
