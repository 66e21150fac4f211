import { walk } from "./disk.ts";
import type { Draft } from "./draft.ts";
import { type FileVersion, isBinary, isSame, textFile } from "./file.ts";
import type { Jail } from "./jail.ts";
import { appendLines, linesOf } from "./lines.ts";
import { isNotes } from "./paths.ts";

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
        draft.put(path, textFile(appendLines(present.bytes.toString(), lacking.join("\n"))));
    } else draft.put(aside.has(unitOf(path)) ? `knowledge/${asideName}/${path}` : path, file);
  }
}
