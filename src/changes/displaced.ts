import { plural } from "../text/strings.ts";
import { type FileChange, isSame } from "../workspace/file.ts";
import type { Jail } from "../workspace/jail.ts";
import { isWorking } from "../workspace/paths.ts";
import { KEPT_DAYS, Trash } from "../workspace/trash.ts";
import type { Change, Touched } from "./changes.ts";
import type { Clash } from "./merge.ts";
import { Abandoned, clashed } from "./outcome.ts";

// files/ has no history. What a run removes or replaces there is part of its change, and goes to the trash.

export function displaced(path: string, how: Touched["displaced"], movedTo?: string): Touched {
  return { path, added: 0, removed: 0, isNew: false, displaced: how, movedTo };
}

/** What a step takes away in files/. `made` has the run's own files, which need no keeping, and gains the step's. */
export function displacedBy(changes: FileChange[], made: Set<string>): Touched[] {
  const arrivals = new Set(changes.filter(({ before }) => !before));
  const touched = changes.flatMap(({ path, before, after }) => {
    if (!before || !isWorking(path) || made.has(path)) return [];
    // Appending takes nothing away.
    if (after && before.bytes.equals(after.bytes.subarray(0, before.bytes.length))) return [];
    const twin = after ? undefined : arrivals.values().find((other) => isSame(other.after, before));
    if (twin && arrivals.delete(twin) && isWorking(twin.path)) return [];
    return displaced(path, after ? "replaced" : "removed", twin?.path);
  });
  for (const file of changes.filter(({ before }) => !before))
    made[arrivals.has(file) ? "add" : "delete"](file.path);
  return touched;
}

/**
 * Undoes or redoes a change's part in files/. Call it last in the transaction that records that.
 * `own` is what the change did to learned files, and `later` has the kept changes since.
 */
export function swapDisplaced(
  jail: Jail,
  change: Change,
  { own, later, force }: { own: FileChange[]; later: Change[]; force?: boolean },
): void {
  const trash = new Trash(jail);
  const { run, state } = change;
  const files = change.touched.filter((file) => file.displaced);
  const clashes: Clash[] = [];
  const expired: string[] = [];
  for (const { path, displaced: how, movedTo } of files) {
    const by = later.filter(({ touched }) => touched.some((file) => file.path === path)).map(({ id }) => id);
    const isThere = jail.kind(path) !== undefined;
    if (state === "undone" && !trash.holds(run, path)) {
      const moved = own.find((file) => file.path === movedTo)?.after;
      if (moved && !isThere) trash.keep(run, path, moved);
      else if (!isThere || (how === "replaced" && !trash.holds(run, path, "after"))) expired.push(path);
    } else if (by.length > 0 || (state === "undone" && how === "removed" && isThere))
      clashes.push({ path, expected: [], found: [], by });
    else if (
      state === "kept" &&
      how === "replaced" &&
      !trash.holds(run, path) &&
      !trash.holds(run, path, "after")
    )
      expired.push(path);
  }
  if (clashes.length > 0 && !force) throw new Abandoned(clashed(clashes));
  if (expired.length === change.touched.length) {
    const reason = `The other version of ${expired[0]} is gone. Old files are kept for ${plural(KEPT_DAYS, "day")}, or until the space needs the room.`;
    throw new Abandoned({ kind: "refused", reason });
  }
  for (const { path } of files)
    if (!expired.includes(path)) trash.swap(run, path, state === "undone" ? "before" : "after");
}
