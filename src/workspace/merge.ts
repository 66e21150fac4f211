import { type FileChange, type FileVersion, isBinary, isSame, textFile } from "./file.ts";
import { type Hunk, hunksBetween, linesOf } from "./lines.ts";
import { isNotes } from "./paths.ts";

/** A place where a change and later edits disagree. Both lists are empty when it is the file as a whole. */
export interface Clash {
  path: string;
  expected: string[];
  found: string[];
}

export interface Merged {
  /** Where there are clashes, this has the change's side of them. */
  file: FileVersion | undefined;
  clashes: Clash[];
}

/**
 * Applies a change to a file that may have been edited since, by a line-level three-way merge.
 * Unlike git's, it lets edits that only touch each other through, such as a line appended
 * right after the one to remove.
 */
export function applyChange({ path, before, after }: FileChange, current: FileVersion | undefined): Merged {
  if (isSame(current, before) || isSame(current, after)) return { file: after, clashes: [] };
  const wholeFile: Merged = { file: after, clashes: [{ path, expected: [], found: [] }] };
  if ([before, after, current].some(isBinary)) return wholeFile;
  if (!before && !isNotes(path)) return wholeFile;

  const { lines, clashes } = mergeLines(linesOf(before), linesOf(current), linesOf(after));
  const isEmpty = lines.every((line) => line.trim() === "");
  if (!current && !isEmpty && !isNotes(path)) return wholeFile;
  const modeFrom = before?.executable === after?.executable ? current : (after ?? current);
  return {
    file: isEmpty ? undefined : textFile(inStyleOf(current, lines), modeFrom?.executable),
    clashes: clashes.map((clash) => ({ path, ...clash })),
  };
}

function inStyleOf(file: FileVersion | undefined, lines: string[]): string {
  const text = file?.bytes.toString() ?? "\n";
  const ending = text.match(/\r?\n/)?.[0] ?? "\n";
  return (
    (text.startsWith("\ufeff") ? "\ufeff" : "") + lines.join(ending) + (text.endsWith("\n") ? ending : "")
  );
}

function holdsRun(lines: string[], run: string[]): boolean {
  return run.length === 0 || `\n${lines.join("\n")}\n`.includes(`\n${run.join("\n")}\n`);
}

function mergeLines(
  base: string[],
  current: string[],
  wanted: string[],
): { lines: string[]; clashes: Omit<Clash, "path">[] } {
  const later = hunksBetween(base, current);
  const laterByLine = new Map<number, Hunk>();
  for (const hunk of later)
    for (const offset of hunk.removed.keys()) laterByLine.set(hunk.start + offset, hunk);
  const laterByStart = new Map(later.map((hunk) => [hunk.start, hunk]));
  const laterAdded = new Set(later.flatMap((hunk) => hunk.added));

  const dropped = new Set(laterByLine.keys());
  const inserted = new Map<number, string[]>();
  const moved = new Set<string>();
  const overruled = new Set<Hunk>();
  const clashes: Omit<Clash, "path">[] = [];
  const hunks = hunksBetween(base, wanted);
  const stillWanted = new Set(wanted);

  for (const hunk of hunks) {
    const rivals = new Set<Hunk>();
    for (const [offset, line] of hunk.removed.entries()) {
      dropped.add(hunk.start + offset);
      const rival = laterByLine.get(hunk.start + offset);
      if (!rival || line.trim() === "") continue;
      // A line that was only moved is taken from where it stands now.
      if (laterAdded.has(line) && !stillWanted.has(line)) moved.add(line);
      else if (!agree(hunk, rival)) rivals.add(rival);
    }
    if (rivals.size > 0)
      clashes.push({ expected: hunk.removed, found: [...rivals].flatMap(({ added }) => added) });
    for (const rival of rivals) overruled.add(rival);
    const twin = laterByStart.get(hunk.start);
    if (!twin || overruled.has(twin) || !holdsRun(twin.added, hunk.added))
      inserted.set(hunk.start, hunk.added);
  }

  const lines: string[][] = [];
  for (let index = 0; index <= base.length; index++) {
    const hunk = laterByStart.get(index);
    const line = base[index];
    lines.push(inserted.get(index) ?? []);
    if (hunk && !overruled.has(hunk)) lines.push(hunk.added.filter((added) => !moved.delete(added)));
    if (line !== undefined && !dropped.has(index)) lines.push([line]);
  }
  return { lines: lines.flat(), clashes };
}

/** Two edits of one line agree when both delete it, or both put the same in its place. */
function agree(hunk: Hunk, rival: Hunk): boolean {
  if (hunk.added.length === 0) return rival.added.length === 0;
  return hunk.start === rival.start && holdsRun(rival.added, hunk.added);
}
