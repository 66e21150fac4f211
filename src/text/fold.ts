// Text is compared by `fold` where wording matters, and by `foldAccents` where only the words do.

const NOT_ASCII = /[\x80-\uffff]/;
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

export function isAscii(text: string): boolean {
  return !NOT_ASCII.test(text);
}

/** Without the characters that take no room, and with look-alike forms such as full-width letters made plain. */
export function visible(text: string): string {
  return isAscii(text) ? text : text.replace(/\p{Default_Ignorable_Code_Point}/gu, "").normalize("NFKC");
}

/** What is visible, in lower case and with single spaces. */
export function fold(text: string): string {
  return visible(text).toLowerCase().replace(/\s+/g, " ");
}

/** As someone would type it: also with plain quotes and dashes. Line breaks stay where they are. */
export function foldTyping(text: string): string {
  const plain = isAscii(text) ? text.toLowerCase() : foldAccents(visible(text.replaceAll("´", "'")));
  return plain.replace(/["`‘-‟«»‹›′ʼ]/g, "'").replace(/[‐-―−]/g, "-");
}

/** In lower case and without accents. Search indexes store the result, so a change here must rebuild them. */
export function foldAccents(text: string): string {
  return text
    .normalize("NFKD")
    .toLowerCase()
    .replace(OPTIONAL_MARKS, "")
    .replace(/[ßæœøłđıς]/g, (letter) => PLAIN_LETTERS[letter] ?? letter)
    .normalize("NFC");
}
