import { lstatSync, mkdirSync, readdirSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { hasCode } from "../base/errors.ts";
import type { Home } from "../base/home.ts";
import { newId } from "../base/id.ts";
import type { Cluster } from "../store/cluster.ts";
import { StoreAway } from "../store/store.ts";

/** The paths by which the holder of a space's lock writes. */
export interface Fence {
  history: string;
  staging: string;
  /** Call after staging a file and before putting it in place, since staging would make a lost folder anew. */
  check(): void;
}

/** On one machine a lock ends only with its process. */
export function localFence(home: Home, space: string): Fence {
  return { history: home.history, staging: join(home.staging, space), check: () => {} };
}

/**
 * A node may freeze at any point, lose its lock and carry on, so no look at the lock is recent enough.
 * Each holder therefore stages files in a folder of its own, and reaches git by a link in that folder.
 * The next holder takes the folder away, after which the file system refuses the old one's every step.
 */
export async function withFence<Result>(
  home: Home,
  space: string,
  cluster: Cluster,
  work: (fence: Fence) => Promise<Result>,
): Promise<Result> {
  const fences = join(home.workspace, ".staging", "passes", space);
  const own = newId();
  const history = join(fences, own, "history");
  const check = (): void => {
    if (!lstatSync(history, { throwIfNoEntry: false })?.isSymbolicLink())
      throw new StoreAway("Another node has taken over this space.");
  };
  try {
    mkdirSync(join(fences, own), { recursive: true });
    symlinkSync(home.history, history);
    const others = readdirSync(fences).filter((name) => name !== own);
    // Whoever takes the lock after this will find our fence, and none of these can be theirs.
    await cluster.confirm();
    for (const name of others) revoke(fences, name);
    return await work({ history, staging: join(fences, own, "files"), check });
  } finally {
    rmSync(join(fences, own), { recursive: true, force: true });
  }
}

/** The rename takes the link and the files away in one step. */
function revoke(fences: string, name: string): void {
  const revoked = join(fences, newId());
  try {
    renameSync(join(fences, name), revoked);
  } catch (error) {
    if (!hasCode(error, "ENOENT")) throw error;
  }
  rmSync(revoked, { recursive: true, force: true });
}
