import { basename } from "node:path";
import type { Draft } from "../workspace/draft.ts";
import type { Gate } from "../workspace/gate.ts";
import { foldersAbove, isSkillFile } from "../workspace/paths.ts";
import { isLoaded, loadSkill, skillFileIn, skillsIn } from "./catalogue.ts";

function isSkillPath(path: string): boolean {
  return path.startsWith("skills/") && isSkillFile(basename(path));
}

/** The SKILL.md of the skill that a path belongs to. */
function skillFileFor(view: Draft, path: string): string | undefined {
  const folders = foldersAbove(path).slice(0, -1).reverse();
  return folders.map((folder) => skillFileIn(view, folder)).find(Boolean);
}

export const skillsStillLoad: Gate = ({ origin, files, view }) => {
  const changed = files.filter(({ path }) => path.startsWith("skills/"));
  if (changed.length === 0) return undefined;
  if (origin === "reversal") {
    const broken = changed.find(
      ({ path, after }) => after && isSkillPath(path) && !isLoaded(loadSkill(view, path)),
    );
    return broken && { refuse: `What was added later to ${broken.path} would no longer load without it.` };
  }
  const loadable = new Set(skillsIn(view, "skills").map(({ path }) => path));
  for (const { path, after } of changed) {
    const skillFile = skillFileFor(view, path);
    if (skillFile && loadable.has(skillFile)) {
      const skill = loadSkill(view, skillFile);
      if (!isLoaded(skill)) return { refuse: `${skillFile} would not load: ${skill.problem}.` };
    } else if (after || (isSkillPath(path) && view.kind(foldersAbove(path)[0] ?? ""))) {
      return {
        refuse: `${path} would not load: a skill is a folder skills/NAME/ with a SKILL.md. Write that first, or remove the whole folder.`,
      };
    }
  }
  return undefined;
};

export const builtinSkillsUntouched: Gate = ({ origin, files, view }) => {
  if (origin === "reversal") return undefined;
  const builtin = skillsIn(view, "builtin/skills")
    .filter(isLoaded)
    .map(({ name }) => name);
  for (const { path, after } of files) {
    if (!after || !isSkillPath(path)) continue;
    const skill = loadSkill(view, path);
    const names = [path.split("/").at(-2), isLoaded(skill) && skill.name];
    const taken = builtin.find((name) => names.some((other) => other && other.toLowerCase() === name));
    if (taken)
      return {
        refuse: `${taken} is a built-in skill, which cannot be changed or replaced. Use another name.`,
      };
  }
  return undefined;
};
