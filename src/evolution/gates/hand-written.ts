import { dirname } from "node:path";
import type { Candidate, Verdict } from "../../changes/gate.ts";
import { isOwn, skillFileIn } from "../../skills/catalogue.ts";
import type { Db } from "../../store/store.ts";
import { Draft } from "../../workspace/draft.ts";
import { foldersAbove } from "../../workspace/paths.ts";
import { skillChanges } from "../skill-changes.ts";

export async function handWrittenSkillsByProposal({ files, view }: Candidate, db: Db): Promise<Verdict> {
  const present = new Draft(view.space, view.jail, false);
  const folders = new Set(files.filter(isOwn).flatMap(({ path }) => foldersAbove(path).slice(0, -1)));
  if (folders.size === 0) return undefined;
  const { learned } = await skillChanges(db, view.space);
  for (const folder of folders) {
    const path = present.kind(folder) === "folder" && skillFileIn(present, folder);
    if (path && !learned.has(path))
      return { hold: `It changes ${dirname(path)}, a skill that was written by hand or installed.` };
  }
  return undefined;
}
