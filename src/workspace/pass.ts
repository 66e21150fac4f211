import { lstatSync, mkdirSync, readdirSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { hasCode } from "../base/errors.ts";
import type { Home } from "../base/home.ts";
import { newId } from "../base/id.ts";
import type { Cluster } from "../store/cluster.ts";
import { StoreAway } from "../store/store.ts";

/** The paths by which the holder of a space's lock writes. */
export interface Pass {
  history: string;
  staging: string;
  /** Call after staging a file and before putting it in place, since staging would make a lost folder anew. */
  check(): void;
}

/** On one machine a lock ends only with its process. */
export function standingPass(home: Home, space: string): Pass {
  return { history: home.history, staging: join(home.staging, space), check: () => {} };
}

/**
 * A node may freeze at any point, lose its lock and carry on, so no look at the lock is recent enough.
 * Each holder therefore stages files in a folder of its own, and reaches git by a link in that folder.
 * The next holder takes the folder away, after which the file system refuses the old one's every step.
 */
export async function withPass<Result>(
  home: Home,
  space: string,
  cluster: Cluster,
  work: (pass: Pass) => Promise<Result>,
): Promise<Result> {
  const passes = join(home.workspace, ".staging", "passes", space);
  const own = newId();
  const history = join(passes, own, "history");
  const check = (): void => {
    if (!lstatSync(history, { throwIfNoEntry: false })?.isSymbolicLink())
      throw new StoreAway("Another node has taken over this space.");
  };
  try {
    mkdirSync(join(passes, own), { recursive: true });
    symlinkSync(home.history, history);
    const others = readdirSync(passes).filter((name) => name !== own);
    // Whoever takes the lock after this will find our pass, and none of these can be theirs.
    await cluster.confirm();
    for (const name of others) revoke(passes, name);
    return await work({ history, staging: join(passes, own, "files"), check });
  } finally {
    rmSync(join(passes, own), { recursive: true, force: true });
  }
}

/** The rename takes the link and the files away in one step. */
function revoke(passes: string, name: string): void {
  const revoked = join(passes, newId());
  try {
    renameSync(join(passes, name), revoked);
  } catch (error) {
    if (!hasCode(error, "ENOENT")) throw error;
  }
  rmSync(revoked, { recursive: true, force: true });
}
