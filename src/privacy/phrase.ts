import { UserError } from "../base/errors.ts";
import { oneLine } from "../text/strings.ts";

/** It has no letter or digit, so no phrase can match it. */
export const GAP = "[…]";

const FEWEST_LETTERS = 4;
const MOST_CHARS = 500;
const EXCERPT_MARGIN = 30;
/** A space also stands for what file names, addresses, JSON and Markdown put in its place. */
const SEPARATOR = String.raw`(?:[\s_-]|\\{1,4}[nrt_-]|&#(?:9|10|13|32);|%20)+`;

/** No two of the spellings match the same text, which would make a near miss take exponential time. */
function spellingsOf(character: string, followsBackslash: boolean): string {
  if (/[a-z\d]/i.test(character)) return character;
  const cases = [character, character.toLowerCase(), character.toUpperCase()];
  const inJson = (text: string): string =>
    text.replace(/[\s\S]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
  const forms = cases.flatMap((form) => [
    form,
    form.normalize("NFD"),
    encodeURIComponent(Buffer.from(form).toString()),
    ...(followsBackslash ? [] : [inJson(form)]),
  ]);
  const distinct: string[] = [];
  for (const form of forms)
    if (!distinct.some((known) => new RegExp(`^${known}$`, "iu").test(form)))
      distinct.push(RegExp.escape(form));
  return `${followsBackslash ? "" : String.raw`\\{0,3}`}(?:${distinct.join("|")})`;
}

/** A text to forget, in any letter case and however it was escaped on its way into storage. */
export class Phrase {
  private pattern: RegExp;

  constructor(typed: string) {
    const text = typed
      .normalize("NFC")
      .replace(/^["“„«](.*)["”“»]$/s, "$1")
      .replace(/^[\s_-]+|[\s_-]+$/g, "");
    if (text.length > MOST_CHARS)
      throw new UserError(`That is over ${MOST_CHARS} characters. Give a short part that is distinctive.`);
    // In these scripts two characters make a name.
    const letters = text.replace(/[\p{sc=Han}\p{sc=Hangul}]/gu, "$&$&").match(/[\p{L}\p{M}\p{N}]/gu) ?? [];
    if (letters.length < FEWEST_LETTERS)
      throw new UserError(
        `That is too short, and would match too much. Give at least ${FEWEST_LETTERS} letters or digits.`,
      );
    const source = text.replace(/([\s_-]+)|(\\+)|./gsu, (character, gap, backslashes, at: number) => {
      if (gap) return SEPARATOR;
      return backslashes ? String.raw`\\+` : spellingsOf(character, text[at - 1] === "\\");
    });
    this.pattern = new RegExp(source, "giu");
  }

  /** From now on, this very text counts as the phrase too. */
  addSpelling(text: string): void {
    if (!this.isIn(text)) this.pattern = new RegExp(`${this.pattern.source}|${RegExp.escape(text)}`, "giu");
  }

  isIn(text: string): boolean {
    return text.search(this.pattern) >= 0;
  }

  redact(text: string, gap: string = GAP): string {
    return text.replace(this.pattern, gap);
  }

  /** Removes each line that a match touches, also where that brings two halves of a match together. */
  withoutLines(text: string): string {
    let kept = "";
    let from = 0;
    for (const { 0: match, index } of text.matchAll(this.pattern)) {
      kept += text.slice(from, Math.max(from, text.lastIndexOf("\n", index) + 1));
      from = text.indexOf("\n", index + match.length) + 1 || text.length;
    }
    return from === 0 ? text : this.withoutLines(kept + text.slice(from));
  }

  /** The first match, with a little of its line. */
  excerpt(text: string): string | undefined {
    const [first] = text.matchAll(this.pattern);
    if (!first) return undefined;
    const before = text.slice(Math.max(0, first.index - EXCERPT_MARGIN), first.index);
    const after = text.slice(first.index + first[0].length).split("\n", 1)[0];
    return oneLine(before.replace(/^.*\n|^[\udc00-\udfff]/s, "") + first[0] + after, 100);
  }
}
