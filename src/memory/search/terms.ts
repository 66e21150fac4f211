import { stemmer } from "stemmer";
import { isUnspaced, wordsOf } from "../../text/words.ts";
import { BASE_FORMS } from "./english.ts";

/** With no dictionary to cut by, each character and each pair of characters is a term. */
export function termsOfWord(word: string): string[] {
  if (!isUnspaced(word)) return [stemmer(BASE_FORMS.get(word) ?? word)];
  const characters = [...word];
  return [...characters.slice(1).map((second, index) => characters[index] + second), ...characters];
}

export function termsOf(text: string): string[] {
  return wordsOf(text).flatMap(termsOfWord);
}
