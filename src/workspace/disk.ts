import {
  closeSync,
  fsyncSync,
  lstatSync,
  mkdirSync,
  openSync,
  renameSync,
  rmdirSync,
  rmSync,
  type Stats,
  writeFileSync,
} from "node:fs";
import { readdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import { hasCode } from "../base/errors.ts";
import type { FileVersion } from "./file.ts";
import type { Jail } from "./jail.ts";
import { foldersAbove } from "./paths.ts";

/** Every plain file below a folder, by relative path. Links are not followed. */
export async function* walk(
  root: string,
  enters: (folder: string) => boolean = () => true,
): AsyncGenerator<[string, Stats]> {
  const folders = [""];
  for (const folder of folders) {
    const names = await readdir(join(root, folder)).catch((error: unknown) => {
      if (hasCode(error, "ENOENT", "ENOTDIR")) return [];
      throw error;
    });
    for (const name of names) {
      const path = join(folder, name);
      const stats = lstatSync(join(root, path), { throwIfNoEntry: false });
      if (stats?.isFile()) yield [path, stats];
      else if (stats?.isDirectory() && enters(path)) folders.push(path);
    }
  }
}

/** Writes a file where a rename can put it in place. Whatever can fail on a full disk happens here. */
export function stageFile(stagingFile: string, file: FileVersion): string {
  mkdirSync(dirname(stagingFile), { recursive: true });
  rmSync(stagingFile, { force: true });
  writeFileSync(stagingFile, file.bytes, { mode: file.executable ? 0o755 : 0o644, flush: true });
  return stagingFile;
}

/** Replaces a file in one step or, with nothing staged, removes it along with the folders that this leaves empty. */
export function replaceFile(jail: Jail, path: string, stagingFile: string | undefined): void {
  if (!stagingFile) {
    rmSync(jail.locate(path), { force: true });
    removeEmptyFolders(jail, foldersAbove(path));
    return;
  }
  const location = jail.locate(path);
  mkdirSync(dirname(location), { recursive: true });
  renameSync(stagingFile, location);
  const folder = openSync(dirname(location), "r");
  try {
    fsyncSync(folder);
  } finally {
    closeSync(folder);
  }
}

function removeEmptyFolders(jail: Jail, folders: string[]): void {
  for (const folder of folders) {
    try {
      rmdirSync(jail.locate(folder));
    } catch (error) {
      if (hasCode(error, "ENOTEMPTY", "EEXIST")) return;
      if (!hasCode(error, "ENOENT")) throw error;
    }
  }
}
