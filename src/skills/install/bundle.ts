import { basename } from "node:path";
import { MB } from "../../base/bytes.ts";
import { UserError } from "../../base/errors.ts";
import type { Settings } from "../../base/settings.ts";
import type { OutsideFile } from "../../changes/bring-in.ts";
import { safeName } from "../../chat/uploads.ts";
import { plural } from "../../text/strings.ts";
import type { FileVersion } from "../../workspace/file.ts";
import { cleanPath, foldersAbove, isSkillFile, isUnversioned } from "../../workspace/paths.ts";
import { parseSkill, skillKey } from "../parse.ts";

/** One skill in memory, checked and ready to install. */
export interface Bundle {
  name: string;
  description: string;
  warnings: string[];
  /** A safe name for its folder. */
  folderName: string;
  files: Map<string, FileVersion>;
  leftOut: string[];
}

export interface Found {
  bundles: Bundle[];
  /** A sentence for each skill that cannot be installed. */
  problems: string[];
}

const MOST_FILES = 1000;
/** A source of many skills may be this many times as large as one. */
const SOURCE_FACTOR = 5;

function isEnvFile(path: string): boolean {
  return /^\.env(\.(?!example$|sample$|template$).*)?$/i.test(basename(path));
}

/**
 * Finds the skills among some files, and reads them once their sizes have passed.
 * `sourceName` stands in for the folder's name when the files themselves are one skill.
 */
export async function findBundles(
  source: OutsideFile[],
  sourceName: string,
  { MULL_MAX_ATTACHMENT_MB: megabytes }: Settings,
  isPrivate: (path: string) => boolean = isEnvFile,
): Promise<Found> {
  const found: Found = { bundles: [], problems: [] };
  if (!source.some(({ path }) => isSkillFile(basename(path)))) return found;
  const skills = groupBySkill(source);
  assertFits("It", [...skills.values()].flat(), SOURCE_FACTOR * MOST_FILES, SOURCE_FACTOR * megabytes);

  for (const [folder, files] of skills) {
    const label = basename(folder) || sourceName;
    try {
      assertFits("it", files, MOST_FILES, megabytes);
      const bundle = await readBundle(files, label, isPrivate);
      if (found.bundles.some(({ folderName }) => skillKey(folderName) === skillKey(bundle.folderName)))
        throw new UserError(`another skill here is also named ${bundle.name}.`);
      found.bundles.push(bundle);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      found.problems.push(`${folder || sourceName}: ${error.message}`);
    }
  }
  return found;
}

/** Each skill's folder, with its files by their paths inside it. A SKILL.md within a skill is just a file. */
function groupBySkill(source: OutsideFile[]): Map<string, OutsideFile[]> {
  const files = source
    // cleanPath refuses git's own folder, which a zipped checkout holds innocently.
    .filter(({ path }) => !path.split("/").some((name) => isUnversioned(name) || name === "__MACOSX"))
    .map((file) => ({ ...file, path: cleanPath(file.path) }));
  const roots = new Set(
    files.filter(({ path }) => isSkillFile(basename(path))).map(({ path }) => foldersAbove(path)[0] ?? ""),
  );
  const skills = new Map<string, OutsideFile[]>();
  for (const file of files) {
    const root = [...foldersAbove(file.path), ""].findLast((folder) => roots.has(folder));
    if (root === undefined) continue;
    skills.getOrInsert(root, []).push({ ...file, path: file.path.slice(root ? root.length + 1 : 0) });
  }
  return skills;
}

function assertFits(subject: string, files: OutsideFile[], mostFiles: number, megabytes: number): void {
  if (files.length > mostFiles)
    throw new UserError(`${subject} holds more than the limit of ${plural(mostFiles, "file")}.`);
  if (files.reduce((sum, { size }) => sum + size, 0) > megabytes * MB)
    throw new UserError(`${subject} unpacks to more than the limit of ${megabytes} MB.`);
}

async function readBundle(
  source: OutsideFile[],
  label: string,
  isPrivate: (path: string) => boolean,
): Promise<Bundle> {
  const folders = new Set(source.flatMap(({ path }) => foldersAbove(path)));
  const files = new Map<string, FileVersion>();
  const leftOut: string[] = [];
  for (const { path, isPlain, read } of source) {
    if (isPrivate(path)) leftOut.push(path);
    else if (!isPlain)
      throw new UserError(`${path} is a link or a special file. Put a real file in its place.`);
    else if (path === "" || files.has(path) || folders.has(path))
      throw new UserError(`it holds ${path} twice.`);
    else files.set(path, await read());
  }
  const [skillFile, another] = [...files].filter(([path]) => isSkillFile(path));
  if (another) throw new UserError(`it holds both ${skillFile?.[0]} and ${another[0]}.`);
  const skill = parseSkill(skillFile?.[1].bytes ?? Buffer.alloc(0), label);
  if ("problem" in skill) throw new UserError(`SKILL.md would not load: ${skill.problem}.`);
  const folderName = safeName(skill.name.replace(/[\s/\\]+/g, "-"));
  if (isUnversioned(folderName)) throw new UserError(`${folderName} cannot be a skill's name.`);
  const { name, description, warnings } = skill;
  return { name, description, warnings, folderName, files, leftOut };
}
