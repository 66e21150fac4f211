import { isLegacyText } from "../text/encoding.ts";
import { wordsOf } from "../text/words.ts";
import { type FileChange, type FileVersion, isBinary, isSame, textIn, withText } from "../workspace/file.ts";
import { isNotes } from "../workspace/paths.ts";
import { type Hunk, hunksBetween, linesOf } from "./lines.ts";

/** A place where a change and later edits disagree. Both lists are empty when it is the file as a whole. */
export interface Clash {
  path: string;
  expected: string[];
  found: string[];
  /** The ids of the changes that made the later edits, where those are known. */
  by?: string[];
}

export function wholeFileClash(path: string): Clash {
  return { path, expected: [], found: [] };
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
export function applyChange(change: FileChange, current: FileVersion | undefined): Merged {
  const { path, before, after } = change;
  if (isSame(current, before) || isSame(current, after)) return { file: after, clashes: [] };
  const wholeFile: Merged = { file: after, clashes: [wholeFileClash(path)] };
  if ([before, after, current].some(isBinary)) return wholeFile;
  if (!before && !isNotes(path)) return wholeFile;

  const { lines, clashes } = mergeLines(linesOf(before), linesOf(current), linesOf(after), isNotes(path));
  const file = withLines(change, current, lines);
  if (!current && file && !isNotes(path)) return wholeFile;
  return { file, clashes: clashes.map((clash) => ({ path, ...clash })) };
}

/** A file with these lines, in its present style and with the mode that the change gives it. A blank one is removed. */
export function withLines(
  { before, after }: FileChange,
  current: FileVersion | undefined,
  lines: string[],
): FileVersion | undefined {
  if (lines.every((line) => line.trim() === "")) return undefined;
  const modeFrom = before?.executable === after?.executable ? current : (after ?? current);
  // Undoing the edit that made a file UTF-8 gives its words their old bytes back.
  const isConversion = isLegacy(after) && !isLegacy(before) && !isLegacy(current);
  const file = withText(isConversion ? after : current, inStyleOf(current, lines));
  return { ...file, executable: modeFrom?.executable ?? false };
}

/** Joins consecutive edits of a file into one, unless someone else's edit came between them. */
export function joinSteps(steps: FileChange[]): FileChange[] {
  const joined: FileChange[] = [];
  const latest = new Map<string, FileChange>();
  for (const step of steps) {
    const previous = latest.get(step.path);
    if (previous && isSame(previous.after, step.before)) previous.after = step.after;
    else {
      const copy = { ...step };
      latest.set(step.path, copy);
      joined.push(copy);
    }
  }
  return joined.filter(({ before, after }) => !isSame(before, after));
}

/** Keeps the ending of each of the file's lines. */
export function inStyleOf(file: FileVersion | undefined, lines: string[]): string {
  const text = file ? textIn(file) : "\n";
  const usual = text.match(/\r?\n/)?.[0] ?? "\n";
  const isMixed = text.includes("\r\n") && /(?<!\r)\n/.test(text);
  const endings = new Map(
    isMixed ? Array.from(text.matchAll(/^(.*)(\r?\n)/gm), ([, line, end]) => [line, end]) : [],
  );
  const body = lines.map((line) => line + (endings.get(line) ?? usual)).join("");
  return text.endsWith("\n") ? body : body.replace(/\r?\n$/, "");
}

function isLegacy(file: FileVersion | undefined): boolean {
  return file !== undefined && isLegacyText(file.bytes);
}

function holdsRun(lines: string[], run: string[]): boolean {
  return run.length === 0 || `\n${lines.join("\n")}\n`.includes(`\n${run.join("\n")}\n`);
}

/** In notes a line means the same wherever it stands, so one that is there again is not added twice. */
function mergeLines(
  base: string[],
  current: string[],
  wanted: string[],
  areNotes: boolean,
): { lines: string[]; clashes: Omit<Clash, "path">[] } {
  const later = hunksBetween(base, current);
  const laterByLine = new Map<number, Hunk>();
  for (const hunk of later)
    for (const offset of hunk.removed.keys()) laterByLine.set(hunk.start + offset, hunk);
  const laterByStart = new Map(later.map((hunk) => [hunk.start, hunk]));
  const laterAdded = new Set(later.flatMap((hunk) => hunk.added).filter((line) => line.trim() !== ""));
  const stillWanted = new Set(wanted);

  const dropped = new Set(laterByLine.keys());
  const inserted = new Map<number, string[]>();
  const moved = new Set<string>();
  const clashes: Omit<Clash, "path">[] = [];

  for (const hunk of hunksBetween(base, wanted)) {
    const contested: [string, Hunk][] = [];
    for (const [offset, line] of hunk.removed.entries()) {
      dropped.add(hunk.start + offset);
      const rival = laterByLine.get(hunk.start + offset);
      if (!rival || line.trim() === "") continue;
      // A line that was only moved is taken from where it stands now.
      if (laterAdded.has(line) && !stillWanted.has(line)) moved.add(line);
      else if (!agree(hunk, rival)) contested.push([line, rival]);
    }
    if (contested.length > 0) {
      const found = contested.flatMap(([line, rival]) => takeSuccessor(line, rival));
      clashes.push({ expected: contested.map(([line]) => line), found });
    }
    if (holdsRun(laterByStart.get(hunk.start)?.added ?? [], hunk.added)) continue;
    inserted.set(hunk.start, areNotes ? hunk.added.filter((line) => !laterAdded.has(line)) : hunk.added);
  }

  const lines: string[][] = [];
  for (let index = 0; index <= base.length; index++) {
    const line = base[index];
    lines.push(inserted.get(index) ?? []);
    lines.push(laterByStart.get(index)?.added.filter((added) => !moved.delete(added)) ?? []);
    if (line !== undefined && !dropped.has(index)) lines.push([line]);
  }
  return { lines: lines.flat(), clashes };
}

/** Removes from a later edit the one line most like the line that it replaced. The rest are only its neighbours. */
function takeSuccessor(line: string, { added }: Hunk): string[] {
  const words = new Set(wordsOf(line));
  const scores = added.slice(0, 200).map((other) => wordsOf(other).filter((word) => words.has(word)).length);
  return added.splice(scores.indexOf(Math.max(...scores)), 1);
}

/** Two edits of one line agree when both delete it, or both put the same in its place. */
function agree(hunk: Hunk, rival: Hunk): boolean {
  if (hunk.added.length === 0) return rival.added.length === 0;
  return hunk.start === rival.start && holdsRun(rival.added, hunk.added);
}
