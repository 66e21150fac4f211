import {
  closeSync,
  constants,
  existsSync,
  fstatSync,
  openSync,
  readFileSync,
  readlinkSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { setImmediate as nextTurn } from "node:timers/promises";
import { ignoringCodes, unlessRefused } from "../base/errors.ts";
import type { Jail } from "../workspace/jail.ts";
import { isLearned } from "../workspace/paths.ts";
import { removeEntry, type TreeEntry, treeOf, UNREADABLE } from "../workspace/tree.ts";
import type { Contents } from "./contents.ts";

export interface FileMatch extends TreeEntry {
  /** Absent if it is no file, or matches by its name. */
  bytes?: Buffer;
  /** Absent if it goes whole. */
  left?: Buffer;
}

/** Gives nothing for a file that is locked, too large or no longer a file. */
export function readEntry({ location }: TreeEntry, mostBytes: number): Buffer | undefined {
  return ignoringCodes(["ENOENT", "ELOOP", "ENXIO", ...UNREADABLE], () => {
    const file = openSync(location, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    try {
      const stats = fstatSync(file);
      return stats.isFile() && stats.size <= mostBytes ? readFileSync(file) : undefined;
    } finally {
      closeSync(file);
    }
  });
}

/** Git's own folder, by whatever name. */
function isRepository({ location }: TreeEntry): boolean {
  return ["/HEAD", "/objects", "/refs"].every((name) =>
    existsSync(Buffer.concat([location, Buffer.from(name)])),
  );
}

export async function* findInFiles(jail: Jail, contents: Contents): AsyncGenerator<FileMatch> {
  const { unreadable, repositories } = contents;
  const enters = (folder: TreeEntry): boolean => {
    // Cutting into its objects or its index would break it.
    if (isRepository(folder)) repositories.add(folder.path);
    return !repositories.has(folder.path);
  };
  const onUnreadable = (path: string): void => void unreadable.add(`${path}/`);
  for await (const entry of treeOf(jail.roots.space, { enters, onUnreadable })) {
    const { path, stats, location } = entry;
    if (contents.isNamed(path)) yield entry;
    else if (stats.isSymbolicLink()) {
      if (contents.phrase.isIn(readlinkSync(location))) yield entry;
      // The operator has put a part of the space elsewhere, where Mull does not go.
      else if (!path.includes("/") || isLearned(path)) unreadable.add(path);
    } else if (stats.isFile()) {
      const bytes = readEntry(entry, jail.maxFileBytes);
      const left = bytes && (await contents.scrub(path, bytes));
      if (!bytes) unreadable.add(path);
      if (left !== bytes) yield { ...entry, bytes, left };
      await nextTurn();
    }
  }
}

/** What cannot be changed stays, and the check afterwards finds it. */
export async function scrubFiles(jail: Jail, contents: Contents): Promise<void> {
  for await (const match of findInFiles(jail, contents)) {
    const { location, stats, left } = match;
    if (!left) {
      removeEntry(match);
      continue;
    }
    // Beside the file, since a space may be on a volume of its own.
    const draft = Buffer.concat([
      location.subarray(0, location.lastIndexOf("/")),
      Buffer.from("/.forget.tmp"),
    ]);
    ignoringCodes(["EROFS", ...UNREADABLE], () => {
      rmSync(draft, { force: true });
      writeFileSync(draft, left, { flag: "wx", mode: stats.mode & 0o777, flush: true });
      renameSync(draft, location);
    });
  }
}

/** Only what the space can see anyway, so that forgetting is no way to probe the rest of the home. */
export async function findInShared(jail: Jail, contents: Contents): Promise<string[]> {
  const found: string[] = [];
  const folders = new Map([[jail.roots.workspace, "shared"]]);
  for (const folder of folders.values()) {
    for (const { name, isFolder } of jail.list(folder)) {
      const path = `${folder}/${name}`;
      if (isFolder) folders.getOrInsert(jail.identityOf(path) ?? path, path);
      else {
        const file = unlessRefused(
          () => jail.read(path),
          () => contents.unreadable.add(path),
        );
        if (file && (await contents.scrub(path, file.bytes)) !== file.bytes) found.push(path);
      }
    }
  }
  return found;
}
