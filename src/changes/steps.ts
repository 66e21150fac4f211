import { wordsOf } from "../text/words.ts";
import { isNotes } from "../workspace/paths.ts";
import type { Hunk } from "./lines.ts";
import { type Carry, type Line, type Step, setApplied, type WovenFile } from "./weave.ts";

// A commit says only which text went and came. This works out which lines were moved or rewritten.

export interface Edit {
  file: WovenFile;
  hunks: Hunk[];
}

/** One step of a consolidation: these lines became that one. Each `index` is where it stood at that moment. */
export interface Move {
  sources: PlacedLine[];
  result: PlacedLine;
}

export interface PlacedLine {
  path: string;
  text: string;
  index: number;
}

interface Splice {
  file: WovenFile;
  start: number;
  removed: Line[];
  added: string[];
  /** For each added line, the one that it continues. */
  sources: (Line | undefined)[];
}

/** In code, short lines such as `}` come and go without being the same line. `git blame` uses the same bound. */
const CODE_LINE = /(?:[\p{L}\p{N}][^\p{L}\p{N}]*){20}/u;
const PROSE_LINE = /[\p{L}\p{N}\p{Extended_Pictographic}]/u;
const MOST_COMPARED = 200;

let carried = 0;

/** Applies one commit's hunks to the weave. */
export function weaveIn(edits: Edit[], by: string | undefined): Step[] {
  const splices = edits.flatMap(({ file, hunks }) =>
    hunks.map(({ start, removed, added }): Splice => {
      return { file, start, added, removed: file.lines.slice(start, start + removed.length), sources: [] };
    }),
  );
  const unclaimed = new Set(splices.flatMap(({ removed }) => removed));
  const steps: Step[] = [];
  if (unclaimed.size > 0) {
    findMoves(splices, unclaimed);
    for (const splice of splices) findRewrites(splice, unclaimed);
  }
  // Every line that leaves must be gone before the others look for their places.
  for (const line of splices.flatMap(({ removed }) => removed)) {
    line.removedBy = { kind: "remove", line };
    if (unclaimed.has(line)) steps.push(line.removedBy);
  }

  for (const { file, start, removed, added, sources } of splices.toReversed()) {
    const following = file.lines[start + removed.length];
    const lines = added.map((text, index) => file.insert(text, following, sources[index]));
    for (const [index, line] of lines.entries()) {
      const source = sources[index];
      const kind = source?.text === line.text ? "move" : "rewrite";
      steps.push(source ? carry(kind, [source], line, by) : { kind: "add", line });
    }
    // Spreading more than this would overflow the stack.
    if (lines.length < 10_000) file.lines.splice(start, removed.length, ...lines);
    else file.lines = file.lines.slice(0, start).concat(lines, file.lines.slice(start + removed.length));
  }
  return steps;
}

/** Makes a consolidation's move, unless one of its sources is missing. */
export function weaveMove(
  { sources, result }: Move,
  fileAt: (path: string) => WovenFile,
  by: string,
): Carry | undefined {
  const from: Line[] = [];
  for (const { path, text, index } of sources) {
    const { lines } = fileAt(path);
    const fits = (line: Line): boolean => line.text === text && !from.includes(line);
    const line = [lines[index] ?? []].flat().find(fits) ?? lines.findLast(fits);
    if (!line) return undefined;
    from.push(line);
  }
  for (const line of from) {
    line.removedBy = { kind: "remove", line };
    line.file.lines.splice(line.file.lines.indexOf(line), 1);
  }
  const file = fileAt(result.path);
  const replaced = from.findLast((line) => line.file === file);
  const to = file.insert(result.text, file.lines[result.index], replaced);
  file.lines.splice(result.index, 0, to);
  return carry("move", from, to, by);
}

function carry(kind: Carry["kind"], from: Line[], to: Line, by: string | undefined): Carry {
  to.madeBy = { kind, from, to, by, order: carried++, isWanted: true, isApplied: true };
  for (const line of from) line.removedBy = undefined;
  setApplied(to.madeBy, true);
  return to.madeBy;
}

/** A line that goes and comes in one commit was moved: within its file, or from notes to notes. */
function findMoves(splices: Splice[], unclaimed: Set<Line>): void {
  const keyOf = ({ path }: WovenFile, text: string): string => `${isNotes(path) ? "" : path}\n${text}`;
  const byText = Map.groupBy([...unclaimed].reverse(), ({ file, text }) => keyOf(file, text));
  const places = new Map(
    splices.flatMap(({ removed }) => removed.map((line, at) => [line, { removed, at }])),
  );
  for (const { file, added, sources } of splices) {
    const telling = file.path.endsWith(".md") || isNotes(file.path) ? PROSE_LINE : CODE_LINE;
    const claim = (index: number, line: Line | undefined): boolean => {
      if (!line || sources[index] || line.text !== added[index] || !unclaimed.delete(line)) return false;
      sources[index] = line;
      return true;
    };
    for (const [index, text] of added.entries()) {
      const twins = sources[index] ? undefined : byText.get(keyOf(file, text));
      if (!twins || !telling.test(text)) continue;
      while (twins.length > 0 && !claim(index, twins.pop()));
      const { removed = [], at = 0 } = places.get(sources[index] as Line) ?? {};
      // Its neighbours came with it.
      for (const way of [-1, 1]) for (let far = way; claim(index + far, removed[at + far]); far += way);
    }
  }
}

/** Of the lines that take each other's place, those with most words in common pair up first, then the rest in order. */
function findRewrites({ removed, added, sources }: Splice, unclaimed: Set<Line>): void {
  const olds = removed.filter((line) => unclaimed.has(line) && line.text.trim() !== "");
  const news = olds.length > 0 ? [...added.keys()].filter((at) => !sources[at] && added[at]?.trim()) : [];
  const pair = (old: Line, index: number): void => {
    if (!sources[index] && unclaimed.delete(old)) sources[index] = old;
  };
  if (olds.length + news.length > 2) {
    const vocabulary = (text = ""): Set<string> => new Set(wordsOf(text));
    const written = news.slice(0, MOST_COMPARED).map((index) => ({ index, words: vocabulary(added[index]) }));
    const pairs = olds.slice(0, MOST_COMPARED).flatMap((old) => {
      const own = vocabulary(old.text);
      return written.map(({ index, words }) => {
        const shared = own.intersection(words).size;
        return { old, index, likeness: shared && shared / (own.size + words.size) };
      });
    });
    const alike = pairs.filter(({ likeness }) => likeness > 0).sort((a, b) => b.likeness - a.likeness);
    for (const { old, index } of alike) pair(old, index);
  }
  const left = news.filter((index) => !sources[index]);
  for (const [at, old] of olds.filter((line) => unclaimed.has(line)).entries())
    if (left[at] !== undefined) pair(old, left[at]);
}
