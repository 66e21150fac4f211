import { isUnspaced, wordsOf } from "../../text/words.ts";
import { STOP_WORDS } from "./english.ts";
import type { IndexFile } from "./index-file.ts";
import { namedPeriod, type Period, relativePeriod } from "./periods.ts";
import { termsOfWord } from "./terms.ts";

export interface Query {
  terms: string[];
  /** Those whom it names. */
  authors: string[];
  period: Period | undefined;
  /** It has nothing but function words. */
  isVague: boolean;
}

const MOST_TERMS = 24;
/** Of a long text the two ends count, since that is where a question about it stands. */
const END_CHARS = 1000;

function ends<Item>(items: Item[], most: number): Item[] {
  return items.length <= most ? items : [...items.slice(0, most / 2), ...items.slice(-most / 2)];
}

/** The space's own index tells who has written there, and which year a bare month means. */
export function parseQuery(typed: string, index: IndexFile | undefined, today: number): Query {
  const text =
    typed.length > 2 * END_CHARS ? `${typed.slice(0, END_CHARS)} ${typed.slice(-END_CHARS)}` : typed;
  const named = namedPeriod(text, Math.min(today, index?.latestDay ?? today));
  const all = wordsOf(text);
  const telling = wordsOf(named?.rest ?? text).filter((word) => !STOP_WORDS.has(word));
  const authors = (index?.authors() ?? [])
    .map((name) => ({ name, words: wordsOf(name) }))
    .filter(({ words }) => words.some((word) => telling.includes(word)));
  // A name is mostly written by those who address its bearer, so it counts as an author rather than as a word.
  const topical = telling.filter((word) => !authors.some(({ words }) => words.includes(word)));
  const words = [topical, telling, all].find(({ length }) => length > 0) ?? [];
  const terms = [...new Set(words.flatMap(termsOfWord))];
  const longer = terms.filter((term) => !isUnspaced(term) || term.length > 1);
  return {
    terms: ends(terms.length > MOST_TERMS && longer.length > 0 ? longer : terms, MOST_TERMS),
    authors: authors.map(({ name }) => name),
    period: named?.period ?? relativePeriod(text, today),
    isVague: telling.length === 0,
  };
}
