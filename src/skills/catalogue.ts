import { hash } from "node:crypto";
import { basename, dirname } from "node:path";
import { LRUCache } from "lru-cache";
import { UserError } from "../base/errors.ts";
import type { Settings } from "../base/settings.ts";
import type { Draft } from "../workspace/draft.ts";
import { isSkillFile, isUnversioned } from "../workspace/paths.ts";
import { Host } from "./host.ts";
import { type ParsedSkill, parseSkill, type SkillFacts, skillKey } from "./parse.ts";

export { type ParsedSkill, parseSkill, skillKey } from "./parse.ts";

/** `path` is that of the SKILL.md, as tools see it. */
export type Skill = SkillFacts & { path: string; key: string };
export type FoundSkill = Skill | { problem: string; path: string };

export interface SkillReport {
  name: string;
  description: string;
  path: string;
  status: "ready" | "broken" | "unavailable" | "shadowed";
  reason?: string;
  warnings: string[];
}

export const OWN = "skills";
export const SHARED = "shared/skills";
export const BUILTIN = "builtin/skills";

/** How many folders down a skill may lie. */
export const DEEPEST = 6;
const MOST_FOLDERS = 20_000;

const parsed = new LRUCache<string, ParsedSkill>({ max: MOST_FOLDERS });

export function isLoaded(skill: FoundSkill): skill is Skill {
  return "name" in skill;
}

export function isOwn({ path }: { path: string }): boolean {
  return path.startsWith(`${OWN}/`);
}

export function loadSkill(draft: Draft, path: string): FoundSkill {
  try {
    const bytes = draft.read(path)?.bytes ?? Buffer.alloc(0);
    const folderName = basename(dirname(path));
    const digest = `${hash("sha256", bytes, "base64")} ${folderName}`;
    // The clone frees the file's text, which the strings cut from it would keep in memory.
    const skill = parsed.get(digest) ?? structuredClone(parseSkill(bytes, folderName));
    parsed.set(digest, skill);
    return "name" in skill ? { ...skill, path, key: skillKey(skill.name) } : { ...skill, path };
  } catch (error) {
    if (error instanceof UserError) return { problem: error.message.replace(/\.$/, ""), path };
    throw error;
  }
}

export function skillFileIn(draft: Draft, folder: string): string | undefined {
  const entry = draft.list(folder).find(({ name, isFolder }) => !isFolder && isSkillFile(name));
  return entry && `${folder}/${entry.name}`;
}

/** Every skill below a folder, the broken ones included. `willRead` hears of each path before it is read. */
export function skillsIn(draft: Draft, root: string, willRead?: (path: string) => void): FoundSkill[] {
  const found: FoundSkill[] = [];
  const entered = new Set<string>();
  const folders = [{ folder: root, depth: 0 }];
  for (const [index, { folder, depth }] of folders.entries()) {
    if (index > MOST_FOLDERS) {
      found.push({ path: folder, problem: `the search ends after ${MOST_FOLDERS} folders` });
      break;
    }
    willRead?.(folder);
    const refused: FoundSkill[] = [];
    const entries = draft.list(folder, (path, reason) => {
      willRead?.(path);
      refused.push({ path, problem: reason.replace(/\.$/, "") });
    });
    const file = entries.find(({ name, isFolder }) => !isFolder && isSkillFile(name));
    const path = file && `${folder}/${file.name}`;
    if (path && depth > 0) {
      willRead?.(path);
      found.push(loadSkill(draft, path));
      continue;
    }
    // Links can lead in a circle.
    const place = draft.jail.identityOf(folder) ?? folder;
    if (entered.has(place)) continue;
    entered.add(place);
    if (path) found.push({ path, problem: "it needs a folder of its own" });
    found.push(...refused);
    const inside = entries.filter(({ name, isFolder }) => isFolder && !isUnversioned(name));
    if (depth < DEEPEST)
      for (const { name } of inside) folders.push({ folder: `${folder}/${name}`, depth: depth + 1 });
    else if (inside.length > 0)
      found.push({ path: folder, problem: `skills are looked for only ${DEEPEST} folders down` });
  }
  return found;
}

/** Decides which skills can be used. Of those with one name, the first that can be used hides the rest. */
export function resolveSkills(
  found: FoundSkill[],
  host: Host,
): { ready: Map<string, Skill>; reports: SkillReport[] } {
  const ready = new Map<string, Skill>();
  const reports = found.map((skill): SkillReport => {
    const { path } = skill;
    if (!isLoaded(skill)) {
      const name = basename(isSkillFile(basename(path)) ? dirname(path) : path);
      return { name, description: "", path, status: "broken", reason: skill.problem, warnings: [] };
    }
    const { name, description, warnings } = skill;
    const winner = ready.get(skill.key);
    const reason = winner ? `${winner.path} has the same name` : host.lacks(skill.requires, !isOwn(skill));
    if (reason)
      return { name, description, path, status: winner ? "shadowed" : "unavailable", reason, warnings };
    ready.set(skill.key, skill);
    return { name, description, path, status: "ready", warnings };
  });
  return { ready, reports };
}

/** The space's skills, then the operator's, then the built-in ones, read afresh. */
export function listSkills(draft: Draft, settings: Settings): SkillReport[] {
  const found = [OWN, SHARED, BUILTIN].flatMap((root) => skillsIn(draft, root));
  return resolveSkills(found, new Host(draft.jail.home, settings)).reports;
}
