import { type Dirent, existsSync, readdirSync, readlinkSync, statSync } from "node:fs";
import { copyFile, mkdir } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { ignoringCodes } from "../../base/errors.ts";
import { stageFile, walk } from "../disk.ts";
import type { Draft } from "../draft.ts";
import type { Jail } from "../jail.ts";
import { isInside, isLearned, isUnversioned, TRASH } from "../paths.ts";
import { SPACE } from "./job.ts";

/** A host path, and where the jail sees it. */
export interface Mount {
  from: string;
  at: string;
  isWritable?: boolean;
}

export function bind({ from, at, isWritable }: Mount): string[] {
  return [isWritable ? "--bind-try" : "--ro-bind-try", from, at];
}

const MOUNTED_APART = new Set(["files", "shared", "builtin", ".git", TRASH]);
const OPERATORS = ["shared/AGENT.md", "shared/skills", "shared/knowledge", "builtin/skills"];
const FEW_ENTRIES = 20;
/** Every command pays for the search, and a clone lies near the top. */
const REPOSITORY_DEPTH = 3;
/** Places in the jail that a link's target cannot be mounted at. */
const TAKEN = /^\/($|(tmp|run)$|(space|usr|s?bin|lib\d*|etc|proc|dev|run\/mull)(\/|$))/;

/** All of a draft but `files/`. What the draft has edited is copied to `scratch`. */
export async function mountsOf(draft: Draft, scratch: string): Promise<Mount[]> {
  const { space } = draft.jail.roots;
  const edited = await copyEdited(draft, scratch);
  const own = (root: string): Mount[] =>
    entriesIn(root)
      .filter((entry) => (entry.isFile() || entry.isDirectory()) && !MOUNTED_APART.has(entry.name))
      .map(({ name }) => ({ from: join(root, name), at: `${SPACE}/${name}` }));
  return [
    ...own(space).filter(({ at }) => !edited.has(basename(at))),
    ...own(scratch),
    ...OPERATORS.flatMap((path) => operators(draft.jail, path)),
  ];
}

/** Where the jail would see a clone's `.git`, whose settings can hold a token. The file tools hide it too. */
export function repositoriesIn(mounts: Mount[], mayEnter: (folder: string) => boolean): string[] {
  const search = ({ from, at }: Mount, depth: number): string[] => {
    const isClone = existsSync(`${from}/.git/`);
    const isLast = depth === REPOSITORY_DEPTH || existsSync(`${from}/SKILL.md`);
    const entries = (!isLast && ignoringCodes(["EACCES"], () => entriesIn(from))) || [];
    const found = entries
      .filter((entry) => entry.isDirectory() && !isUnversioned(entry.name))
      .flatMap(({ name }) => search({ from: `${from}/${name}`, at: `${at}/${name}` }, depth + 1))
      .concat(isClone ? `${at}/.git` : []);
    return found.length > 0 && mayEnter(from) ? found : [];
  };
  return mounts.flatMap((mount) => (isInside(mount.at, `${SPACE}/builtin`) ? [] : search(mount, 0)));
}

/** The operator's links are followed only where the file tools follow them. */
function operators(jail: Jail, path: string): Mount[] {
  const mount = (inner: string, at = `${SPACE}/${inner}`): Mount[] => {
    const from = jail.identityOf(inner);
    return from ? [{ from, at }] : [];
  };
  const from = jail.identityOf(path);
  if (!from) return [];
  const entries = entriesIn(from).filter(({ name }) => name !== ".git");
  const targets = linksIn(path, from).flatMap(({ inner, target }) =>
    mount(inner, resolve(SPACE, dirname(inner), target)),
  );
  // Nothing can be mounted on a link. Each mount slows the next, so a large folder's links are met where they point.
  const isWhole =
    entries.length > FEW_ENTRIES ? !targets.some(({ at }) => TAKEN.test(at)) : targets.length === 0;
  if (isWhole) return [{ from, at: `${SPACE}/${path}` }, ...targets];
  return entries.flatMap((entry) => {
    const inner = `${path}/${entry.name}`;
    return isGroup(path, from, entry) ? operators(jail, inner) : mount(inner);
  });
}

/** The links directly in a folder, and in the folders that group its skills. */
function linksIn(path: string, location: string): { inner: string; target: string }[] {
  return entriesIn(location).flatMap((entry) => {
    const inner = `${path}/${entry.name}`;
    if (entry.isSymbolicLink()) return { inner, target: readlinkSync(join(location, entry.name)) };
    return isGroup(path, location, entry) ? linksIn(inner, join(location, entry.name)) : [];
  });
}

function isGroup(path: string, location: string, entry: Dirent): boolean {
  if (!isInside(path, "shared/skills") || !entry.isDirectory() || isUnversioned(entry.name)) return false;
  return !existsSync(`${location}/${entry.name}/SKILL.md`);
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
