import { lstatSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf, UserError } from "../base/errors.ts";
import { plural } from "../text/strings.ts";
import { walk } from "../workspace/disk.ts";
import type { Draft } from "../workspace/draft.ts";
import { type FileVersion, isBinary, isSame, textIn, withText } from "../workspace/file.ts";
import { isExecutable, type Jail } from "../workspace/jail.ts";
import { isNotes, isUnversioned } from "../workspace/paths.ts";
import { appendLines, linesOf } from "./lines.ts";

/** A file outside Mull's home, in a folder or an archive. Its path and size are yet to be checked. */
export interface OutsideFile {
  path: string;
  size: number;
  /** False for a link, a device or the like, which is never read. */
  isPlain: boolean;
  read(): Promise<FileVersion>;
}

export const MOST_OUTSIDE_FILES = 20_000;

/** Everything below a folder, apart from clutter. Links are listed and not followed. */
export function filesBelow(root: string, enters: (folder: string) => boolean = () => true): OutsideFile[] {
  const files: OutsideFile[] = [];
  const folders = [""];
  for (const folder of folders) {
    for (const name of readable(() => readdirSync(join(root, folder))).sort()) {
      if (isUnversioned(name)) continue;
      const path = join(folder, name);
      const stats = readable(() => lstatSync(join(root, path)));
      const read = async (): Promise<FileVersion> => ({
        bytes: readable(() => readFileSync(join(root, path))),
        executable: isExecutable(stats),
      });
      if (!stats.isDirectory()) files.push({ path, size: stats.size, isPlain: stats.isFile(), read });
      else if (enters(path)) folders.push(path);
    }
    if (files.length + folders.length > MOST_OUTSIDE_FILES)
      throw new UserError(
        `${root} holds more than ${plural(MOST_OUTSIDE_FILES, "file")}. Name a folder inside it.`,
      );
  }
  return files;
}

function readable<Result>(read: () => Result): Result {
  try {
    return read();
  } catch (error) {
    throw new UserError(`A file cannot be read (${messageOf(error)}).`);
  }
}

export async function readFiles(
  jail: Jail,
  isWanted: (path: string) => boolean,
): Promise<Map<string, FileVersion>> {
  const files = new Map<string, FileVersion>();
  for await (const [path, stats] of walk(jail.roots.space, (folder) => isWanted(`${folder}/file`))) {
    const file = isWanted(path) && stats.size <= jail.maxFileBytes && jail.read(path);
    if (file) files.set(path, file);
  }
  return files;
}

/**
 * Adds learned files from elsewhere to a draft without replacing anything. Notes gain the lines that they lack.
 * Any other file, or whole skill, whose name is taken or that `isUnusable` goes into `knowledge/<asideName>/`.
 */
export function bringIn(
  draft: Draft,
  files: Map<string, FileVersion>,
  asideName: string,
  isUnusable: (path: string) => boolean = () => false,
): void {
  const unitOf = (path: string): string => path.match(/^skills\/[^/]+/)?.[0] ?? path;
  const isTaken = (path: string, file: FileVersion): boolean =>
    draft.kind(unitOf(path)) !== undefined &&
    (draft.kind(path) !== "file" || !isSame(draft.read(path), file));
  const aside = new Set(
    [...files]
      .filter(([path, file]) => isUnusable(path) || isTaken(path, file))
      .map(([path]) => unitOf(path)),
  );

  for (const [path, file] of files) {
    const present = draft.kind(path) === "file" ? draft.read(path) : undefined;
    if (present && isNotes(path) && !isBinary(present) && !isBinary(file)) {
      const known = new Set(linesOf(present));
      const lacking = linesOf(file).filter((line) => line.trim() !== "" && !known.has(line));
      if (lacking.length > 0)
        draft.put(path, withText(present, appendLines(textIn(present), lacking.join("\n"))));
    } else draft.put(aside.has(unitOf(path)) ? `knowledge/${asideName}/${path}` : path, file);
  }
}
