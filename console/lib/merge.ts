import { diff3Merge } from "node-diff3";

const MINE = "<<<<<<< yours";
const THEIRS = ">>>>>>> saved meanwhile";

/** A text area knows only LF. */
export const asTyped = (text: string): string => text.replaceAll("\r\n", "\n");

export const withEndingsOf = (original: string, text: string): string =>
  original.includes("\r\n") ? text.replaceAll("\n", "\r\n") : text;

export const hasClash = (text: string): boolean => text.includes(MINE) || text.includes(THEIRS);

/** Joins two edits of one text. Where both changed the same lines, both versions stay, between marks. */
export function mergeEdits(base: string, mine: string, theirs: string): string {
  const linesOf = (text: string): string[] => asTyped(text).split("\n");
  return diff3Merge(linesOf(mine), linesOf(base), linesOf(theirs))
    .flatMap(({ ok = [], conflict }) => {
      if (!conflict) return ok;
      const { a, o, b } = conflict;
      return o.length === 0 ? [...b, ...a] : [MINE, ...a, "=======", ...b, THEIRS];
    })
    .join("\n");
}
