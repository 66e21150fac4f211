const PATTERNS: [RegExp, string][] = [
  [/\b(?:[a-z][a-z\d+.-]{0,20}:\/\/|www\.)[^\s<>"')\]]+/gi, "https://example.com/link"],
  [/[\p{L}\p{N}._%+-]{1,64}@[\p{L}\p{N}-]+(?:\.[\p{L}\p{N}-]+)+/gu, "someone@example.com"],
  [/(?<![\w.])@\w{2,}/g, "@someone"],
  [/(?<![\w-])(?=[\w-]*\d)[\w-]{20,}/g, "KEY"],
  [
    /\b\d{1,5}[a-z]? (?:\p{Lu}[\p{L}'-]* ){1,3}(?:Street|St|Road|Rd|Avenue|Ave|Lane|Drive|Way|Square)\b/gu,
    "ADDRESS",
  ],
  [/(?<!\p{L})\p{L}+(?:straße|strasse|weg|gasse|platz|straat|gatan) \d{1,4}[a-z]?/giu, "ADDRESS"],
];

/** Three digits or more, also in groups, as in a phone number, a date or a postcode. */
const NUMBER = /\p{Nd}(?:[ ().,/-]{0,2}\p{Nd}){2,}/gu;
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}]/u;

/** A first pass at removing personal details. It knows patterns and `names`, and understands nothing. */
export function scrubber(names: string[]): (text: string) => string {
  const words = names.flatMap((name) => name.match(/[\p{L}\p{M}]{2,}/gu) ?? []);
  const anyName = [...new Set(words)]
    .sort((a, b) => b.length - a.length)
    .map((word) =>
      UNSPACED.test(word)
        ? word
        : `(?<![\\p{sc=Latin}\\p{sc=Cyrillic}])${word}(?![\\p{sc=Latin}\\p{sc=Cyrillic}])`,
    )
    .join("|");
  const name = new RegExp(anyName || "(?!)", "giu");
  return (text) =>
    PATTERNS.reduce((rest, [pattern, standIn]) => rest.replace(pattern, standIn), text)
      .replace(NUMBER, (number) => number.replace(/\p{Nd}/gu, "0"))
      .replace(name, "NAME");
}
