import { LRUCache } from "lru-cache";
import type { PromptSection } from "../agent/prompt.ts";
import { UserError } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import type { Draft } from "../workspace/draft.ts";
import { isSkillFile, isUnversioned } from "../workspace/paths.ts";
import { type ParsedSkill, parseSkill } from "./parse.ts";

/** `path` is that of the SKILL.md, as tools see it. */
export type FoundSkill = ParsedSkill & { path: string };
export type Skill = Extract<FoundSkill, { name: string }>;

const DEEPEST = 5;
const parsed = new LRUCache<string, ParsedSkill>({
  maxSize: 4_000_000,
  sizeCalculation: (_, key) => key.length,
});

export function loadSkill(draft: Draft, path: string): FoundSkill {
  try {
    const bytes = draft.read(path)?.bytes ?? Buffer.alloc(0);
    const folderName = path.split("/").at(-2) ?? "";
    const key = `${folderName}/${bytes.toString("latin1")}`;
    const skill = parsed.get(key) ?? parseSkill(bytes, folderName);
    parsed.set(key, skill);
    return { ...skill, path };
  } catch (error) {
    if (error instanceof UserError) return { problem: error.message, path };
    throw error;
  }
}

export function skillFileIn(draft: Draft, folder: string): string | undefined {
  const entry = draft.list(folder).find(({ name, isFolder }) => !isFolder && isSkillFile(name));
  return entry && `${folder}/${entry.name}`;
}

/** Every skill below a folder, the broken ones included. */
export function skillsIn(draft: Draft, folder: string, depth = 0): FoundSkill[] {
  const entries = draft.list(folder);
  const file = entries.find(({ name, isFolder }) => !isFolder && isSkillFile(name));
  if (file && depth > 0) return [loadSkill(draft, `${folder}/${file.name}`)];
  if (depth === DEEPEST) return [];
  return entries
    .filter(({ name, isFolder }) => isFolder && !isUnversioned(name))
    .flatMap(({ name }) => skillsIn(draft, `${folder}/${name}`, depth + 1));
}

export function isLoaded(skill: FoundSkill): skill is Skill {
  return "name" in skill;
}

/** A space's own skill hides the operator's of the same name, which hides a built-in one. */
export function visibleSkills(draft: Draft): Skill[] {
  const byName = new Map<string, Skill>();
  for (const root of ["builtin/skills", "shared/skills", "skills"]) {
    for (const skill of skillsIn(draft, root).filter(isLoaded)) byName.set(skill.name.toLowerCase(), skill);
  }
  return [...byName.values()];
}

export const skillsSection: PromptSection = (draft) => {
  const lines = visibleSkills(draft).map(
    ({ name, description, path }) => `- ${oneLine(name, 64)} (${path}): ${oneLine(description, 300)}`,
  );
  return `Skills. When one fits the task, read its file and follow it.\n${lines.join("\n")}`;
};
