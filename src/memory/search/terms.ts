import { stemmer } from "stemmer";
import { BASE_FORMS } from "./english.ts";

const UNSPACED_SCRIPTS = ["Han", "Hiragana", "Katakana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar"];
const UNSPACED = `[${UNSPACED_SCRIPTS.map((script) => `\\p{sc=${script}}`).join("")}ー]`;
const IS_UNSPACED = new RegExp(`^${UNSPACED}`, "u");
const WORD = new RegExp(
  `(?:(?=[\\p{L}\\p{N}\\p{M}])${UNSPACED})+|(?:(?!${UNSPACED})[\\p{L}\\p{N}\\p{M}]){1,64}|\\p{Extended_Pictographic}`,
  "gu",
);
/** Accents, Hebrew and Arabic vowel points, and emoji styles. Marks that are letters elsewhere, as in Hindi, stay. */
const OPTIONAL_MARKS = /[\u0300-\u036f]|[\u0591-\u05bd]|[\u064b-\u065f]|[\ufe00-\ufe0f]|\u00ad/g;
const PLAIN_LETTERS: Record<string, string> = {
  ß: "ss",
  æ: "ae",
  œ: "oe",
  ø: "o",
  ł: "l",
  đ: "d",
  ı: "i",
  ς: "σ",
};

/** In lower case and without accents. A run of a script that has no spaces counts as one word. */
export function wordsOf(text: string): string[] {
  if (!/[^\p{ASCII}]/u.test(text)) return text.toLowerCase().match(/[a-z0-9]{1,64}/g) ?? [];
  const plain = text
    .normalize("NFKD")
    .toLowerCase()
    .replace(OPTIONAL_MARKS, "")
    .replace(/[ßæœøłđıς]/g, (letter) => PLAIN_LETTERS[letter] ?? letter);
  return plain.normalize("NFC").match(WORD) ?? [];
}

export function isUnspaced(word: string): boolean {
  return word >= "\u0e00" && IS_UNSPACED.test(word);
}

/** Words, and single characters where a script has no spaces. */
export function wordsOrCharactersOf(text: string): string[] {
  return wordsOf(text).flatMap((word) => (isUnspaced(word) ? [...word] : word));
}

/** With no dictionary to cut by, each character and each pair of characters is a term. */
export function termsOfWord(word: string): string[] {
  if (!isUnspaced(word)) return [stemmer(BASE_FORMS.get(word) ?? word)];
  const characters = [...word];
  return [...characters.slice(1).map((second, index) => characters[index] + second), ...characters];
}

export function termsOf(text: string): string[] {
  return wordsOf(text).flatMap(termsOfWord);
}
