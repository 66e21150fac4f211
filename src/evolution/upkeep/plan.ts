import * as z from "zod";
import { UserError } from "../../base/errors.ts";
import { plural } from "../../text/strings.ts";
import { wordsOf } from "../../text/words.ts";
import type { Draft } from "../../workspace/draft.ts";
import { foldLine } from "../gates/text.ts";
import { type Line, NoteLines, type TidyMove } from "./moves.ts";

export const MEMORY = "MEMORY.md";
/** Takes what MEMORY.md has no room for. Search and recall still find it there. */
export const OVERFLOW = "memory/older.md";
const MOST_EDITS = 30;

export interface DatedLine extends Line {
  at: number;
}

export const editsSchema = z
  .array(
    z.object({
      op: z.enum(["promote", "merge", "settle", "demote"]),
      lines: z.array(z.coerce.number().int()).min(1).max(10),
      text: z.string().optional(),
    }),
  )
  .max(MOST_EDITS);
export type Edit = z.infer<typeof editsSchema>[number];

/** The lines that mean the same wherever they stand: no heading, code, table, or part of a longer item. */
export function movableLines(lines: string[]): string[] {
  let isFenced = false;
  return lines.filter((line, index) => {
    if (/^\s*(```|~~~)/.test(line)) isFenced = !isFenced;
    else if (!isFenced && !/^\s+\S/.test(lines[index + 1] ?? ""))
      return /^[^\s#|>].*[\p{L}\p{N}]/u.test(line) && !line.trimEnd().endsWith(":");
    return false;
  });
}

/** Makes a model's edits on a draft, and then whatever keeps MEMORY.md within `budget` characters. */
export function carryOut(
  draft: Draft,
  lines: DatedLine[],
  edits: Edit[],
  budget: number,
): { moves: TidyMove[]; summary: string } {
  const notes = new NoteLines(draft);
  const moves: TidyMove[] = [];
  const counts = { promote: 0, merge: 0, settle: 0, demote: 0 };
  const untouched = new Set(lines);
  const results: DatedLine[] = [];

  function move(op: Edit["op"], taken: DatedLine[], path: string, text: string, winner?: DatedLine): void {
    const placed = taken.map((line) => ({ line, index: notes.lines(line.path).lastIndexOf(line.text) }));
    // From the bottom up, so that putting them back in reverse restores the order.
    const sources = placed
      .sort((a, b) => b.index - a.index)
      .map(({ line }) => ({
        ...{ path: line.path, text: line.text, index: notes.remove(line) },
        isOutdated: winner !== undefined && line !== winner,
      }));
    const index = sources.findLast((source) => source.path === path)?.index ?? notes.lines(path).length;
    notes.insert({ path, text, index });
    moves.push({ sources, result: { path, text, index } });
    results.push({ path, text, at: Math.max(...taken.map(({ at }) => at)) });
    counts[op]++;
  }

  const older = new Map(notes.lines(OVERFLOW).map((text) => [foldLine(text), text]));
  /** A line that was demoted once and learned again takes its twin's place, since no gate lets it stand twice. */
  function demote(line: DatedLine): void {
    const twin = older.get(foldLine(line.text));
    move("demote", twin ? [line, { ...line, path: OVERFLOW, text: twin }] : [line], OVERFLOW, line.text);
    older.set(foldLine(line.text), line.text);
  }

  for (const { op, lines: numbers, text } of edits) {
    const taken = numbers.map((number) => {
      const line = lines[number - 1];
      if (!line) throw new UserError(`There is no line ${number}.`);
      if (!untouched.delete(line)) throw new UserError(`Line ${number} is used twice.`);
      return line;
    });
    if (op === "promote" || op === "demote") {
      if (taken.some(({ path }) => (path === MEMORY) === (op === "promote")))
        throw new UserError(`promote takes lines of memory/, and demote lines of ${MEMORY}.`);
      for (const line of taken) {
        if (op === "promote") move(op, [line], MEMORY, line.text);
        else demote(line);
      }
      continue;
    }
    if (taken.length < 2) throw new UserError(`${op} takes two lines or more.`);
    const newest = lines.filter((line) => taken.includes(line)).reduce((a, b) => (b.at >= a.at ? b : a));
    const path = taken.some((line) => line.path === MEMORY) ? MEMORY : newest.path;
    if (op === "settle") move(op, taken, path, newest.text, newest);
    else move(op, taken, path, mergedText(text, taken));
  }

  let size = notes.lines(MEMORY).join("\n").length;
  const oldestFirst = [...untouched, ...results]
    .filter(({ path }) => path === MEMORY)
    .sort((a, b) => a.at - b.at);
  for (const line of oldestFirst) {
    if (size <= budget) break;
    demote(line);
    size -= line.text.length + 1;
  }
  notes.save();

  const parts = [
    counts.promote > 0 && `${plural(counts.promote, "note")} promoted`,
    counts.merge > 0 && `${plural(counts.merge, "duplicate")} merged`,
    counts.settle > 0 && `${plural(counts.settle, "contradiction")} settled`,
    counts.demote > 0 && `${plural(counts.demote, "line")} moved to ${OVERFLOW}`,
  ];
  return { moves, summary: parts.filter(Boolean).join(", ") };
}

/** A merge may reword, but has nothing to add: no length, no number and no address. */
function mergedText(given: string | undefined, taken: Line[]): string {
  const text = (given ?? "")
    .replace(/\s+/g, " ")
    .replace(/^ ?([-*] )?/, "")
    .trim();
  if (wordsOf(text).length === 0) throw new UserError("merge needs the text of the new line.");
  const known = taken.map((line) => line.text.toLowerCase()).join(" ");
  const particulars = text.toLowerCase().match(/\d+|[\w-]+(?:(?:[.@]|:\/\/)[\w/-]+)+/g) ?? [];
  const stray = particulars.find((particular) => !known.includes(particular));
  if (stray) throw new UserError(`"${stray}" is in none of the merged lines.`);
  if (text.length > known.length + 10) throw new UserError("A merged line is longer than its sources.");
  return `- ${text}`;
}
