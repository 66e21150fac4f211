import { existsSync, mkdirSync, mkdtempDisposableSync, realpathSync, renameSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { UserError } from "../../base/errors.ts";
import type { Home } from "../../base/home.ts";
import { stageFile } from "../../workspace/disk.ts";
import type { Draft } from "../../workspace/draft.ts";
import { type FileVersion, isSame } from "../../workspace/file.ts";
import { isSkillFile } from "../../workspace/paths.ts";
import { isLoaded, SHARED, skillKey, skillsIn } from "../catalogue.ts";
import type { Bundle } from "./bundle.ts";

export interface Placement {
  bundle: Bundle;
  /** As tools see it. */
  folder: string;
  effect: "adds" | "replaces" | "none";
}

/** The folder of each skill by its key. A broken skill goes by its folder's name. */
export function foldersByName(draft: Draft, root: string): Map<string, string> {
  return new Map(
    skillsIn(draft, root)
      // Some reports are of a folder or a stray file. And of two skills with one name, the first is in use.
      .filter(({ path }) => isSkillFile(basename(path)) && dirname(path) !== root)
      .reverse()
      .map((skill) => {
        const folder = dirname(skill.path);
        return [isLoaded(skill) ? skill.key : skillKey(basename(folder)), folder];
      }),
  );
}

/** A skill takes the place of the one that has its name, wherever that lies. */
export function planPlacements(draft: Draft, root: string, bundles: Bundle[]): Placement[] {
  const installed = foldersByName(draft, root);
  return bundles.map((bundle) => {
    const folder = installed.get(skillKey(bundle.name));
    if (folder) return { bundle, folder, effect: holds(draft, folder, bundle) ? "none" : "replaces" };
    const fresh = `${root}/${bundle.folderName}`;
    if (draft.kind(fresh) === "file" || draft.list(fresh).length > 0)
      throw new UserError(
        `${fresh} holds something other than the skill ${bundle.name}. Move it away first.`,
      );
    return { bundle, folder: fresh, effect: "adds" };
  });
}

function holds(draft: Draft, folder: string, { files }: Bundle): boolean {
  const present = draft.filesAt(folder);
  return (
    present.length === files.size &&
    present.every((path) => isSame(draft.read(path), files.get(path.slice(folder.length + 1))))
  );
}

/** With no files, the skill is removed. */
export function putInSpace(draft: Draft, folder: string, files?: Map<string, FileVersion>): void {
  for (const path of draft.filesAt(folder)) draft.put(path, undefined);
  for (const [path, file] of files ?? []) draft.put(`${folder}/${path}`, file);
}

/** The folder appears and goes by a rename, so a running bot never sees half a skill. A link is only unlinked. */
export function putInWorkspace(home: Home, folder: string, files?: Map<string, FileVersion>): void {
  const root = join(home.workspace, "skills");
  for (const needed of [root, home.staging]) mkdirSync(needed, { recursive: true });
  const target = join(realpathSync(root), folder.slice(SHARED.length));
  if (realpathSync(dirname(target)) !== dirname(target))
    throw new UserError(`That skill is linked in from ${realpathSync(dirname(target))}. Change it there.`);

  using staging = mkdtempDisposableSync(join(home.staging, ".skill-"));
  const [fresh, old] = [join(staging.path, "new"), join(staging.path, "old")];
  try {
    for (const [path, file] of files ?? []) stageFile(join(fresh, path), file);
    if (existsSync(target)) renameSync(target, old);
    if (files) renameSync(fresh, target);
  } catch (error) {
    if (existsSync(old)) renameSync(old, target);
    throw error;
  }
}
