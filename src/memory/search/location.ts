import { rmSync } from "node:fs";
import { join } from "node:path";
import type { Home } from "../../base/home.ts";

/** With no space, the index of the workspace's knowledge, which all spaces share. */
export function indexFolder(home: Home, space: string | undefined): string {
  return space === undefined
    ? join(home.cache, "search", "shared")
    : join(home.cache, "search", "spaces", space);
}

/**
 * Removes every file of an index. Call it after rewriting or deleting messages.
 * Whoever has the index open, in any process, notices before using it again, and builds a new one.
 */
export function dropIndex(home: Home, space: string | undefined): void {
  rmSync(indexFolder(home, space), { recursive: true, force: true, maxRetries: 3 });
}
