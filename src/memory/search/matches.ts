import { type IndexFile, stretchOf } from "./index-file.ts";

/** Where one term of a query is found. */
export interface Matches {
  /** Higher for a rarer term. */
  weight: number;
  /** 1 for the term itself, and less for a word that only begins like it. */
  strengths: Map<number, number>;
  /** How many of them each stretch has. */
  stretches: Map<number, number>;
  /** Higher for a term that fewer stretches have. */
  stretchWeight: number;
}

/** The matches that one search reads, which bounds its time however large the index. */
const BUDGET = 3000;
const FEWEST = 200;
const SMALLEST_SAMPLE = 100;
const PREFIX_LETTERS = 5;
const PREFIX_STRENGTH = 0.5;

/** A term holds no quotation mark. */
const quoted = (term: string): string => `"${term}"`;

export function rarity(count: number, total: number): number {
  return Math.log(1 + (Math.max(total - count, 0) + 0.5) / (count + 0.5));
}

/** In a handful of entries every word would seem common, so they count as a sample of more. */
export function sizeOf(indexes: IndexFile[]): number {
  return Math.max(
    SMALLEST_SAMPLE,
    indexes.reduce((sum, { size }) => sum + size, 0),
  );
}

export function findMatches(indexes: IndexFile[], terms: string[]): Matches[] {
  const most = Math.max(FEWEST, Math.floor(BUDGET / terms.length));
  const total = sizeOf(indexes);
  const allStretches = indexes.reduce((sum, index) => sum + index.stretches, 0);
  const find = (expression: string): number[] => indexes.flatMap((index) => index.matching(expression, most));
  const found = terms
    .map((term) => {
      const lists = indexes.map((index) => ({ index, ids: index.matching(quoted(term), most) }));
      const count = lists.reduce(
        (sum, { index, ids }) => sum + (ids.length < most ? ids.length : index.estimate(ids)),
        0,
      );
      return {
        term,
        count,
        ids: lists.flatMap(({ ids }) => ids),
        isCut: lists.some(({ ids }) => ids.length === most),
      };
    })
    .sort((a, b) => a.count - b.count);
  const present = found.filter(({ count }) => count > 0);

  return found.map(({ term, count, ids, isCut }) => {
    const strengths = new Map<number, number>();
    if (isCut) {
      // A common term's older matches matter only where a rare term is too.
      const others = present.filter((other) => other.term !== term);
      const rare = others
        .filter((other, place) => place === 0 || !other.isCut)
        .map((other) => quoted(other.term));
      if (rare.length > 0) ids.push(...find(`${quoted(term)} AND (${rare.join(" OR ")})`));
    } else if (/^\p{L}+$/u.test(term) && term.length >= PREFIX_LETTERS - 1) {
      // This stands in for a stemmer in other languages, and forgives a slip late in a word.
      const prefix = [...term].slice(0, Math.max(PREFIX_LETTERS, Math.ceil(term.length / 2))).join("");
      for (const id of find(`${quoted(prefix)}*`)) strengths.set(id, PREFIX_STRENGTH);
    }
    for (const id of ids) strengths.set(id, 1);
    const stretches = new Map<number, number>();
    for (const [id, strength] of strengths)
      stretches.set(stretchOf(id), (stretches.get(stretchOf(id)) ?? 0) + strength);
    const weight = rarity(Math.max(count, (count + strengths.size) / 2), total);
    const unread = isCut ? count / strengths.size : 1;
    return { weight, strengths, stretches, stretchWeight: rarity(stretches.size * unread, allStretches) };
  });
}
