import type { Touched } from "../changes/changes.ts";
import type { Db } from "../store/store.ts";

export interface SkillChanges {
  /** The files whose latest creation was a chat's or a review's, and still stands. */
  learned: Set<string>;
  /** When a change to each file last landed, or was undone. */
  changedAt: Map<string, number>;
}

/** What the numbered changes tell of the files in a space's skills/. */
export async function skillChanges(db: Db, space: string): Promise<SkillChanges> {
  const changes = await db
    .selectFrom("changes")
    .select(["origin", "state", "touched", "updated_at"])
    .where("space", "=", space)
    .where("touched", "like", '%"skills/%')
    .orderBy("updated_at")
    .orderBy("number")
    .execute();
  const learned = new Set<string>();
  const changedAt = new Map<string, number>();
  for (const { origin, state, touched, updated_at } of changes) {
    for (const { path, isNew } of JSON.parse(touched) as Touched[]) {
      changedAt.set(path, updated_at);
      if (!isNew) continue;
      if (state === "kept" && (origin === "chat" || origin === "review")) learned.add(path);
      else learned.delete(path);
    }
  }
  return { learned, changedAt };
}
