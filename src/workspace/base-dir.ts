import { basename, dirname } from "node:path";
import { isSkillFile } from "./paths.ts";

// In a SKILL.md, {baseDir} stands for the skill's folder. Models see the folder, and the file keeps the placeholder.

const BASE_DIR = "{baseDir}";

export function isSkillDocument(path: string): boolean {
  return /^(shared\/|builtin\/)?skills\/.+\//.test(path) && isSkillFile(basename(path));
}

export function withBaseDir(path: string, text: string): string {
  return isSkillDocument(path) ? text.replaceAll(BASE_DIR, () => dirname(path)) : text;
}

/** Puts the placeholder back into text that a model wrote for a file which uses it. */
export function withPlaceholder(path: string, present: string, text: string): string {
  if (!isSkillDocument(path) || !present.includes(BASE_DIR)) return text;
  const folder = RegExp.escape(dirname(path));
  // The model may have read the operator's original, of which this is the copy.
  const mention = new RegExp(`(?<![\\w/-])(shared/)?${folder}(?![\\w-]|\\.\\w)`, "g");
  const kept = new Set(present.split(/\r?\n/));
  return text.replace(/.+/g, (line) => (kept.has(line) ? line : line.replace(mention, BASE_DIR)));
}
