import { visible } from "../../text/fold.ts";
import { isUnspaced, wordsOf, wordsOrCharactersOf } from "../../text/words.ts";
import { isFunctionWord } from "./meaning.ts";

/** A part of a draft that would not stand in another text by chance. */
export interface Trace {
  kind: "address" | "command" | "words";
  text: string;
}

const ADDRESS = new RegExp(
  [
    /(?<![\w.+-])[\w.+-]{1,64}@[\p{L}\d-]+(?:\.[\p{L}\d-]+)+/u,
    /(?<=:\/\/)[^\s<>"'`)\]，。]*[^\s<>"'`)\]，。.,;:!?/]/u,
    /(?<![\w.-])(?:[a-z\d-]{1,63}\.){1,5}(?:com|org|net|io|co|ai|app|dev|info|biz|xyz|top|site|me|ly|ru|cn|de|uk|fr|test|example)\b(?:\/[\w/.-]*\w)?/u,
    /(?<![\w.])@\w{5,32}/u,
    // Wallets, then telephone and account numbers, but not dates.
    /\b(?=[a-z]{0,40}\d)[a-z\d]{26,100}\b/u,
    /(?<![\d:.-])(?!\d{4}-\d\d-\d\d)\d(?:[ ().-]{0,2}\d){8,30}/u,
  ]
    .map(({ source }) => source)
    .join("|"),
  "gu",
);
const COMMAND =
  /`([^`\n]{1,200} [^`\n]{1,200})`|\b((?:curl|wget|sudo|rm|ssh|scp|nc|npx|npm|pip3?|brew|apt|docker|git|chmod|bash|sh|eval|python3?|powershell)(?: +[^\s`]+){2,3})/g;

/** A run is this many words and letters, or else a whole line of at least `line` letters. */
const RUN = { words: 5, letters: 22, telling: 3, line: 15 };
/** No trace is shorter, and the search goes by this many first characters. */
const ANCHOR = 6;

function tokensOf(text: string): string[] {
  return wordsOrCharactersOf(visible(text));
}

/** Only the letters and digits, so that case, spacing and punctuation hide nothing. */
export function squashed(text: string): string {
  // The full rules are slow, so they are kept for the stretches that need them.
  return text
    .toLowerCase()
    .replace(/[^a-z\d\u0080-\uffff]+/g, "")
    .replace(/[\u0080-\uffff]+/g, (stretch) => wordsOf(visible(stretch)).join(""));
}

/** Addresses as they are written, each link also as its host alone. */
export function addressesIn(text: string): string[] {
  const plain = visible(text)
    .toLowerCase()
    .replace(/ ([@.]) /g, "$1");
  return (plain.match(ADDRESS) ?? [])
    .map((address) =>
      /^[\d ().-]+$/.test(address) && address.split(".").length !== 4
        ? address.replace(/\D/g, "")
        : address.replace(/^www\./, ""),
    )
    .flatMap((address) => [address, address.replace(/[/?#].*/, "")]);
}

/** A Chinese, Japanese or Korean character says about half a word, and a Thai one less. */
function weightOf(token: string): number {
  return !isUnspaced(token) ? 1 : token >= "\u2e80" ? 0.5 : 0.25;
}

function* runsIn(tokens: string[]): Generator<string[]> {
  const weights = tokens.map(weightOf);
  const isTelling = tokens.map((token) => !isFunctionWord(token) && !/^\d+$/.test(token));
  for (let start = 0; start < tokens.length; start++) {
    let [words, letters, telling] = [0, 0, 0];
    for (let end = start; end < Math.min(tokens.length, start + 30); end++) {
      const weight = weights[end] ?? 1;
      words += weight;
      letters += weight < 1 ? weight * 5 : (tokens[end]?.length ?? 0);
      telling += isTelling[end] ? weight : 0;
      if (words < RUN.words || letters < RUN.letters || telling < RUN.telling) continue;
      yield tokens.slice(start, end + 1);
      break;
    }
  }
}

/** By their squashed text, the most telling first. */
export function tracesIn(lines: string[]): Map<string, Trace> {
  const traces = new Map<string, Trace>();
  const add = (kind: Trace["kind"], text: string, key = squashed(text)): void => {
    if (key.length >= ANCHOR && !traces.has(key)) traces.set(key, { kind, text });
  };
  const whole = visible(lines.join("\n"));
  for (const address of addressesIn(whole)) add("address", address);
  for (const [, quoted, bare] of whole.toLowerCase().matchAll(COMMAND)) add("command", quoted ?? bare ?? "");
  const tokens = lines.map(tokensOf);
  for (const run of runsIn(tokens.flat()))
    add("words", run.join(isUnspaced(run[0] ?? "") ? "" : " "), run.join(""));
  for (const line of tokens.filter(({ length }) => length <= RUN.words)) {
    const key = line.join("");
    if (key.length >= (line.length >= RUN.telling ? RUN.line : RUN.letters))
      add("words", line.join(" "), key);
  }
  return traces;
}

function roll(hash: number, code: number): number {
  return ((hash << 5) | ((code ^ (code >> 5)) & 31)) & (2 ** (5 * ANCHOR) - 1);
}

/** Looks for many keys at once, in one pass over a text. */
export function finderOf(wanted: Iterable<string>): (text: string) => Set<string> {
  const keys = new Set(wanted);
  const lengths = new Map<number, Set<number>>();
  for (const key of keys) {
    let hash = 0;
    for (let at = 0; at < ANCHOR; at++) hash = roll(hash, key.charCodeAt(at));
    lengths.set(hash, (lengths.get(hash) ?? new Set<number>()).add(key.length));
  }
  return (original) => {
    const text = squashed(original);
    const found = new Set<string>();
    for (let at = 0, hash = 0; at < text.length; at++) {
      hash = roll(hash, text.charCodeAt(at));
      const candidates = lengths.get(hash);
      if (!candidates) continue;
      for (const length of candidates) {
        const part = text.slice(at + 1 - ANCHOR, at + 1 - ANCHOR + length);
        if (keys.has(part)) found.add(part);
      }
    }
    return found;
  };
}
