import { diffIndices } from "node-diff3";
import { isPlainText } from "../text/encoding.ts";
import { type FileChange, type FileVersion, isBinary, isHuge, textFile, textIn } from "../workspace/file.ts";

/** Lines without their endings, so that saving a file with CRLF or a byte-order mark changes none of them. */
export function linesOf(file: FileVersion | undefined): string[] {
  return splitLines(textIn(file));
}

function splitLines(text: string): string[] {
  const lines = text.split(/\r?\n/);
  if (lines.at(-1) === "") lines.pop();
  return lines;
}

/** The lines from the first in which two versions differ to the last. */
interface Stretch {
  before: string[];
  after: string[];
  /** The index of its first line, given how many the older version has. */
  startAmong(count: number): number;
}

const LINE_FEED = 0x0a;

/** Compares bytes, so that a small edit of a huge file costs little. Only two versions in UTF-8 have one. */
export function changedStretch(
  older: FileVersion | undefined,
  newer: FileVersion | undefined,
): Stretch | undefined {
  if (!older || !newer || !isPlainText(older.bytes) || !isPlainText(newer.bytes)) return undefined;
  const [a, b] = [older.bytes, newer.bytes];
  const shorter = Math.min(a.length, b.length);
  const alike = lengthAlike(shorter, (from, to) => a.compare(b, from, to, from, to));
  const start = a.subarray(0, alike).lastIndexOf(LINE_FEED) + 1;
  const ending = lengthAlike(shorter - start, (from, to) =>
    a.compare(b, b.length - to, b.length - from, a.length - to, a.length - from),
  );
  const lineEnd = a.indexOf(LINE_FEED, a.length - ending);
  const tail = a.subarray(lineEnd < 0 ? a.length : lineEnd + 1);
  const [before = [], after = []] = [a, b].map((bytes) => {
    const text = bytes.toString("utf8", start, bytes.length - tail.length);
    return splitLines(start === 0 ? text.replace(/^\ufeff/, "") : text);
  });
  const startAmong = (count: number): number =>
    start <= tail.length ? countLines(a.subarray(0, start)) : count - before.length - countLines(tail);
  return { before, after, startAmong };
}

/** Of a change to a huge file, only the stretch that differs. */
export function narrowed(change: FileChange): FileChange {
  const stretch = isHuge(change.before) && changedStretch(change.before, change.after);
  if (!stretch) return change;
  const [before, after] = [stretch.before, stretch.after].map((lines) => textFile(lines.join("\n")));
  return { path: change.path, before, after };
}

/** The longest length up to `most` over which `compare` finds no difference. */
function lengthAlike(most: number, compare: (from: number, to: number) => number): number {
  let [alike, bound] = [0, most];
  for (let to = most; alike < bound; to = Math.ceil((alike + bound) / 2)) {
    if (compare(alike, to) === 0) alike = to;
    else bound = to - 1;
  }
  return alike;
}

function countLines(bytes: Buffer): number {
  let count = 0;
  for (let start = 0; start < bytes.length; count++)
    start = bytes.indexOf(LINE_FEED, start) + 1 || bytes.length;
  return count;
}

/** The same lines one at a time, for a text that may have more of them than memory can list. */
export function* eachLine(text: string): Generator<string> {
  for (let start = 0; start < text.length; ) {
    const end = text.indexOf("\n", start);
    if (end < 0) return yield text.slice(start);
    yield text.slice(start, text[end - 1] === "\r" ? end - 1 : end);
    start = end + 1;
  }
}

/** The lines from `start` in the old text were `removed`, and `added` stands in their place. */
export interface Hunk {
  start: number;
  removed: string[];
  added: string[];
}

/** node-diff3 takes quadratic time, so longer stretches are first cut at lines that both sides share. */
const LONGEST_STRETCH = 500;

export function hunksBetween(before: string[], after: string[], offset = 0): Hunk[] {
  let start = 0;
  let tail = 0;
  const shorter = Math.min(before.length, after.length);
  while (start < shorter && before[start] === after[start]) start++;
  while (start + tail < shorter && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  const removed = before.slice(start, before.length - tail);
  const added = after.slice(start, after.length - tail);
  start += offset;

  if (Math.min(removed.length, added.length) <= LONGEST_STRETCH) {
    return diffIndices(removed, added).map((hunk) => ({
      start: start + hunk.buffer1[0],
      removed: hunk.buffer1Content,
      added: hunk.buffer2Content,
    }));
  }
  const anchor = middleAnchor(removed, added);
  if (!anchor) return [{ start, removed, added }];
  const [inBefore, inAfter] = anchor;
  return [
    ...hunksBetween(removed.slice(0, inBefore), added.slice(0, inAfter), start),
    ...hunksBetween(removed.slice(inBefore), added.slice(inAfter), start + inBefore),
  ];
}

/** The positions of a line that stands once on each side, near the middle, and has not been moved. */
function middleAnchor(before: string[], after: string[]): [number, number] | undefined {
  const positions = (lines: string[]): Map<string, number> => {
    const found = new Map<string, number>();
    for (const [index, line] of lines.entries()) found.set(line, found.has(line) ? -1 : index);
    return found;
  };
  const inAfter = positions(after);
  const anchors = [...positions(before)]
    .map(([line, index]): [number, number] => [index, inAfter.get(line) ?? -1])
    .filter((pair) => !pair.includes(-1));
  const middle = anchors.length >> 1;
  const nearby = anchors
    .slice(Math.max(0, middle - 50), middle + 50)
    .sort((a, b) => a[1] - a[0] - (b[1] - b[0]));
  return nearby[nearby.length >> 1];
}

export interface LineChanges {
  added: string[];
  removed: string[];
}

/** A binary file has no lines. */
export function changedLines({ before, after }: FileChange): LineChanges {
  if (isBinary(before) || isBinary(after)) return { added: [], removed: [] };
  const stretch = changedStretch(before, after) ?? { before: linesOf(before), after: linesOf(after) };
  const hunks = hunksBetween(stretch.before, stretch.after);
  return { added: hunks.flatMap((hunk) => hunk.added), removed: hunks.flatMap((hunk) => hunk.removed) };
}

/** Gives new text the line endings of the text that it goes into. */
export function inEndingsOf(text: string, addition: string): string {
  return addition.replace(/\r?\n/g, text.match(/\r?\n/)?.[0] ?? "\n");
}

/** Appends whole lines, so that an addition never runs into the line before or after it. */
export function appendLines(text: string, addition: string): string {
  const gap = text === "" || text.endsWith("\n") || /^\r?\n/.test(addition) ? "" : "\n";
  return text + inEndingsOf(text, gap + addition + (addition.endsWith("\n") ? "" : "\n"));
}
