import { foldAccents, isAscii } from "./fold.ts";

const UNSPACED_SCRIPTS = ["Han", "Hiragana", "Katakana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar"];
const UNSPACED = `[${UNSPACED_SCRIPTS.map((script) => `\\p{sc=${script}}`).join("")}ー]`;
const WORD = `(?:(?=[\\p{L}\\p{N}\\p{M}])${UNSPACED})+|(?:(?!${UNSPACED})[\\p{L}\\p{N}\\p{M}]){1,64}|\\p{Extended_Pictographic}`;

// Unicode's classes are slow to build, so a start does not pay for them.
let wordPattern: RegExp | undefined;
let unspacedPattern: RegExp | undefined;

/** In lower case and without accents. A run of a script that has no spaces counts as one word. */
export function wordsOf(text: string): string[] {
  if (isAscii(text)) return text.toLowerCase().match(/[a-z0-9]{1,64}/g) ?? [];
  wordPattern ??= new RegExp(WORD, "gu");
  return foldAccents(text).match(wordPattern) ?? [];
}

export function isUnspaced(word: string): boolean {
  if (word < "\u0e00") return false;
  unspacedPattern ??= new RegExp(`^${UNSPACED}`, "u");
  return unspacedPattern.test(word);
}

/** Words, and single characters where a script has no spaces. */
export function wordsOrCharactersOf(text: string): string[] {
  return wordsOf(text).flatMap((word) => (isUnspaced(word) ? [...word] : word));
}
