import { basename, dirname } from "node:path";
import type { Candidate, Gate } from "../changes/gate.ts";
import type { Draft } from "../workspace/draft.ts";
import { foldersAbove, isSkillFile } from "../workspace/paths.ts";
import {
  BUILTIN,
  DEEPEST,
  isLoaded,
  isOwn,
  loadSkill,
  skillFileIn,
  skillKey,
  skillsIn,
} from "./catalogue.ts";

function isSkillPath(path: string): boolean {
  return isOwn({ path }) && isSkillFile(basename(path));
}

interface SkillChange {
  path: string;
  remains: boolean;
  /** The skill that it belongs to, or else the folder just below skills/. */
  folder: string;
  /** Absent if there is no such skill, or no longer. */
  skillFile?: string;
}

/** Each changed file under skills/. Other skills are not read. */
function skillChanges({ files, view }: Pick<Candidate, "files" | "view">): SkillChange[] {
  const known = new Map<string, string | undefined>();
  const fileIn = (folder: string): string | undefined =>
    known.getOrInsertComputed(folder, () => skillFileIn(view, folder));
  return files.filter(isOwn).map(({ path, after }) => {
    const above = foldersAbove(path)
      .reverse()
      .slice(1, 1 + DEEPEST);
    const skill = above.find(fileIn);
    const folder = skill ?? above[0] ?? path;
    return { path, remains: after !== undefined, folder, skillFile: skill && fileIn(skill) };
  });
}

/** The folders of the skills that a draft creates, edits or removes. */
export function changedSkills(draft: Draft): string[] {
  return [...new Set(skillChanges({ files: draft.changes, view: draft }).map(({ folder }) => folder))];
}

export const skillsStillLoad: Gate = (candidate) => {
  const { origin, files, view } = candidate;
  if (origin === "reversal") {
    const broken = files.find(
      ({ path, after }) => after && isSkillPath(path) && !isLoaded(loadSkill(view, path)),
    );
    return broken && { refuse: `What was added later to ${broken.path} would no longer load without it.` };
  }
  const changed = skillChanges(candidate);
  const stray = changed.find(
    ({ path, remains, skillFile }) =>
      !skillFile && (remains || (isSkillPath(path) && view.kind(dirname(path)))),
  );
  if (stray) {
    return {
      refuse: `${stray.path} would not load: a skill is a folder skills/NAME/ with a SKILL.md. Write that first, or remove the whole folder.`,
    };
  }
  for (const path of new Set(changed.flatMap(({ skillFile }) => skillFile ?? []))) {
    const skill = loadSkill(view, path);
    if (!isLoaded(skill)) return { refuse: `${path} would not load: ${skill.problem}.` };
    const { env, always } = skill.requires;
    // The original would go on being used, so the edit would be announced and do nothing.
    if (origin !== "import" && env.length > 0 && !always && isCopy(view, path)) {
      return {
        refuse: `${skill.name} needs ${env.join(", ")}, which a space's copy of it cannot be given. Note the preference in AGENT.md instead.`,
      };
    }
  }
  return undefined;
};

function isCopy(view: Draft, skillFile: string): boolean {
  return skillFileIn(view, `shared/${dirname(skillFile)}`) !== undefined;
}

export const builtinSkillsUntouched: Gate = (candidate) => {
  const { origin, view } = candidate;
  if (origin === "reversal") return undefined;
  // A SKILL.md inside another skill counts too, since it would load once the outer one is gone.
  const skillFiles = skillChanges(candidate).flatMap(({ path, remains, skillFile }) => [
    ...(skillFile ? [skillFile] : []),
    ...(remains && isSkillPath(path) ? [path] : []),
  ]);
  if (skillFiles.length === 0) return undefined;
  const builtin = skillsIn(view, BUILTIN).filter(isLoaded);
  for (const path of new Set(skillFiles)) {
    const skill = loadSkill(view, path);
    const keys = [skillKey(basename(dirname(path))), isLoaded(skill) && skill.key];
    const taken = builtin.find(({ key }) => keys.includes(key));
    if (taken)
      return {
        refuse: `${taken.name} is a built-in skill, which cannot be changed or replaced. Use another name.`,
      };
  }
  return undefined;
};
