import { LRUCache } from "lru-cache";
import { STOP_WORDS } from "../../memory/search/english.ts";
import { termsOfWord } from "../../memory/search/terms.ts";
import { visible } from "../../text/fold.ts";
import { isUnspaced, wordsOf } from "../../text/words.ts";

/** Words that a rewording adds or drops freely: ways to report a wish, and other languages' function words. */
const FILLERS = new Set(
  wordsOf(`user users person prefer prefers preferred preference want wants like likes always please really note
  remember says said use uses der die das ein eine ist bin hat habe ich er sie und gegen auf mit von zu im
  el la los las un una es soy al de en con por que y le les est suis je il elle et au aux du des di per
  os um uma sou em я он она и в на с у к не`),
);
const NEGATION =
  /\b(?:not|no|never|nicht|kein\w{0,2}|nie|nunca|pas|jamais|non|não|niet)\b|n['’]t\b|(?<!\p{L})(?:не|нет)(?!\p{L})|[不没]|ない|ません/iu;

export function isFunctionWord(word: string): boolean {
  return STOP_WORDS.has(word) || FILLERS.has(word);
}

/** The stems that carry a text's meaning. */
export interface Meaning {
  terms: ReadonlySet<string>;
  isNegated: boolean;
}

const stems = new LRUCache<string, string[]>({ max: 20_000 });

function stemsOf(word: string): string[] {
  const terms = stems.get(word) ?? termsOfWord(word);
  stems.set(word, terms);
  return isUnspaced(word) && word.length > 1 ? terms.filter((term) => term.length > 1) : terms;
}

export function meaningOf(text: string): Meaning {
  const plain = visible(text).replace(/<!--.{0,200}?-->|^\d+[.)] /g, "");
  const words = [...new Set(wordsOf(plain))].filter((word) => !isFunctionWord(word) && word !== "never");
  return { terms: new Set(words.flatMap(stemsOf)), isNegated: NEGATION.test(plain) };
}

export function countShared(some: ReadonlySet<string>, others: ReadonlySet<string>): number {
  let shared = 0;
  for (const term of some) if (others.has(term)) shared++;
  return shared;
}

/** Whether a later line says what an earlier one did, with a few words added, dropped or exchanged. */
export function isRewording(earlier: Meaning, later: Meaning): boolean {
  const shared = countShared(earlier.terms, later.terms);
  if (shared === 0 || earlier.isNegated !== later.isNegated) return false;
  const [kept, old] = [shared / earlier.terms.size, shared / later.terms.size];
  return (
    (kept === 1 && old >= 0.25) || (old === 1 && shared > 1 && kept >= 0.5) || (kept >= 0.7 && old >= 0.6)
  );
}

/** Finds rewordings among many lines without comparing every pair. */
export class Lines {
  private readonly byTerm = new Map<string, { text: string; meaning: Meaning }[]>();

  constructor(lines: string[]) {
    for (const text of lines) {
      const line = { text, meaning: meaningOf(text) };
      for (const term of line.meaning.terms) {
        const others = this.byTerm.get(term);
        if (others) others.push(line);
        else this.byTerm.set(term, [line]);
      }
    }
  }

  hasAnyOf({ terms }: Meaning): boolean {
    return [...terms].some((term) => this.byTerm.has(term));
  }

  rewordingOf(earlier: Meaning): { text: string; meaning: Meaning } | undefined {
    // A rewording keeps half of the terms, so it has one of the rarer half.
    return [...earlier.terms]
      .map((term) => this.byTerm.get(term) ?? [])
      .sort((a, b) => a.length - b.length)
      .slice(0, (earlier.terms.size >> 1) + 1)
      .flat()
      .find(({ meaning }) => isRewording(earlier, meaning));
  }
}
