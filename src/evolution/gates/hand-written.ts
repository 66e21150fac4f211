import { dirname } from "node:path";
import { isOwn, skillFileIn } from "../../skills/catalogue.ts";
import type { Db } from "../../store/store.ts";
import type { Touched } from "../../workspace/changes.ts";
import { Draft } from "../../workspace/draft.ts";
import type { Candidate, Verdict } from "../../workspace/gate.ts";
import { foldersAbove } from "../../workspace/paths.ts";

/** Whether the change that last created this file came from a chat or a review, and still stands. */
async function wasLearned(db: Db, space: string, path: string): Promise<boolean> {
  const changes = await db
    .selectFrom("changes")
    .select(["origin", "state", "touched"])
    .where("space", "=", space)
    .where("touched", "like", `%${path.replace(/["\\]/g, "%")}%`)
    .orderBy("updated_at", "desc")
    .execute();
  const creator = changes.find(({ touched }) =>
    JSON.parse(touched).some((file: Touched) => file.path === path && file.isNew),
  );
  return creator?.state === "kept" && (creator.origin === "chat" || creator.origin === "review");
}

export async function handWrittenSkillsByProposal({ files, view }: Candidate, db: Db): Promise<Verdict> {
  const present = new Draft(view.space, view.jail, false);
  const folders = new Set(files.filter(isOwn).flatMap(({ path }) => foldersAbove(path).slice(0, -1)));
  for (const folder of folders) {
    const path = present.kind(folder) === "folder" && skillFileIn(present, folder);
    if (path && !(await wasLearned(db, view.space, path)))
      return { hold: `It changes ${dirname(path)}, a skill that was written by hand or installed.` };
  }
  return undefined;
}
