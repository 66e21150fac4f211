import { type Dirent, existsSync, readdirSync, readlinkSync, realpathSync, statSync } from "node:fs";
import { copyFile, mkdir } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { stageFile, walk } from "../disk.ts";
import type { Draft } from "../draft.ts";
import { isLearned } from "../paths.ts";
import { SPACE } from "./job.ts";

/** A host path, and where the jail sees it. */
export interface Mount {
  from: string;
  at: string;
  isWritable?: boolean;
}

const MOUNTED_APART = new Set(["files", "shared", "builtin", ".git"]);
const FEW_ENTRIES = 20;
/** Places in the jail that a link's target cannot be mounted at. */
const TAKEN = /^\/($|(tmp|run)$|(space|usr|s?bin|lib\d*|etc|proc|dev|run\/mull)(\/|$))/;

/** All of a draft but `files/`. What the draft has edited is copied to `scratch`. */
export async function mountsOf(draft: Draft, scratch: string): Promise<Mount[]> {
  const { space, workspace, builtinSkills } = draft.jail.roots;
  const edited = await copyEdited(draft, scratch);
  const own = (root: string): Mount[] =>
    entriesIn(root)
      .filter((entry) => (entry.isFile() || entry.isDirectory()) && !MOUNTED_APART.has(entry.name))
      .map(({ name }) => ({ from: join(root, name), at: `${SPACE}/${name}` }));
  return [
    ...own(space).filter(({ at }) => !edited.has(basename(at))),
    ...own(scratch),
    ...["AGENT.md", "skills", "knowledge"].flatMap((name) =>
      operators(join(workspace, name), `${SPACE}/shared/${name}`),
    ),
    ...operators(builtinSkills, `${SPACE}/builtin/skills`),
  ];
}

/** As in the file tools, links directly in the operator's folders are followed. */
function operators(from: string, at: string): Mount[] {
  if (!existsSync(from)) return [];
  const entries = entriesIn(from).filter(({ name }) => name !== ".git");
  const mount = (name: string, place: string): Mount[] =>
    existsSync(join(from, name)) ? [{ from: realpathSync(join(from, name)), at: place }] : [];
  const targets = entries
    .filter((entry) => entry.isSymbolicLink())
    .flatMap(({ name }) => mount(name, resolve(at, readlinkSync(join(from, name)))));
  // Nothing can be mounted on a link. Each mount slows the next, so a large folder's links are met where they point.
  const isWhole =
    entries.length > FEW_ENTRIES ? !targets.some(({ at }) => TAKEN.test(at)) : targets.length === 0;
  return isWhole
    ? [...mount("", at), ...targets]
    : entries.flatMap(({ name }) => mount(name, `${at}/${name}`));
}

function entriesIn(folder: string): Dirent[] {
  const isFolder = statSync(folder, { throwIfNoEntry: false })?.isDirectory();
  return isFolder ? readdirSync(folder, { withFileTypes: true }) : [];
}

/** Resolves with the top-level names that the copy stands for. */
async function copyEdited(draft: Draft, scratch: string): Promise<Set<string>> {
  const { space } = draft.jail.roots;
  const changes = draft.changes.filter(({ path }) => isLearned(path));
  const paths = new Set(changes.map(({ path }) => path));
  const tops = new Set(changes.map(({ path }) => path.replace(/\/.*/s, "")));
  for (const top of tops) {
    for await (const [below] of walk(join(space, top))) {
      const path = join(top, below);
      if (paths.has(path)) continue;
      await mkdir(dirname(join(scratch, path)), { recursive: true });
      await copyFile(join(space, path), join(scratch, path));
    }
  }
  for (const { path, after } of changes) if (after) stageFile(join(scratch, path), after);
  return tops;
}
