import { setImmediate as nextTurn } from "node:timers/promises";
import { decodeHTMLStrict } from "entities/decode";
import { UserError } from "../base/errors.ts";
import { foldTyping, isAscii } from "../text/fold.ts";
import { oneLine } from "../text/strings.ts";

/** It has no letter or digit, so no phrase can match it. */
export const GAP = "[…]";

const FEWEST_LETTERS = 4;
const MOST_CHARS = 500;
const EXCERPT_MARGIN = 30;
const WINDOW_CHARS = 20_000;
/** How much is matched before other chats get a turn. */
const TURN_CHARS = 200_000;
/** A number this long is the same number however its digits are grouped. */
const LONG_NUMBER = /(?:\d\W{0,2}){7}/;

/** A space also stands for what file names, Markdown and quoted mail put in its place. */
const SEPARATOR = String.raw`[\s_*>\-]`;
/** An address writes a space as a plus. A typed plus stays one, or `Notepad++` would match every notepad. */
const STORED_SEPARATOR = SEPARATOR.replace("[", "[+");
const UNSPACED_SCRIPT = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/u;
/** As JSON, addresses and HTML write a character. */
const ESCAPE =
  /\\{1,8}(?:u[\da-f]{4}|[nrt])|%[0-7][\da-f]|%[c-f][\da-f](?:%[89ab][\da-f])+|&#?[a-z\d]{1,30};/gi;
/** A character with its marks, or a syllable of Korean. */
const CHARACTER = String.raw`\\{0,8}.[\p{M}\u1160-\u11ff\uff9e\uff9f]*`;

/** One way to read a text before it is compared. It keeps the lines as they are. */
interface View {
  fold(text: string): string;
  /** Splits a text into the least parts that can be folded alone. */
  pieces: RegExp;
}

const AS_WRITTEN: View = {
  fold: (text) => foldTyping(text).replaceAll("\\", ""),
  pieces: new RegExp(CHARACTER, "gsu"),
};
/** Both views are needed, since `C:\newton` holds no line break. */
const UNESCAPED: View = {
  fold: (text) => AS_WRITTEN.fold(text.replace(ESCAPE, unescaped)),
  pieces: new RegExp(String.raw`(?:\\{1,8}ud[89ab]..)?(?:${ESCAPE.source})\p{M}*|${CHARACTER}`, "gisu"),
};

function unescaped(code: string): string {
  const hex = /^\\+u(.*)/i.exec(code)?.[1];
  let text = " ";
  if (hex) text = String.fromCharCode(Number.parseInt(hex, 16));
  else if (code.startsWith("%")) text = Buffer.from(code.replaceAll("%", ""), "hex").toString();
  else if (code.startsWith("&")) text = decodeHTMLStrict(code);
  return text.replace(/[\r\n]/, " ");
}

function patternOf(folded: string): string {
  const isNumber = LONG_NUMBER.test(folded);
  const text = isNumber ? folded.replace(/(?<=\d)[\s().-]+(?=\d)/g, "") : folded;
  const parts = text.match(new RegExp(`${SEPARATOR}+|.`, "gsu")) ?? [];
  const isGap = (part: string): boolean => new RegExp(SEPARATOR).test(part);
  const sources = parts.map((part, index) => {
    const next = parts[index + 1] ?? " ";
    if (isGap(part)) return `${STORED_SEPARATOR}+`;
    if (isGap(next)) return RegExp.escape(part);
    if (isNumber && /\d\d/.test(part + next)) return String.raw`${part}[\s().+\-]{0,3}`;
    // A line may end inside a word.
    const hyphen = UNSPACED_SCRIPT.test(part + next) ? "" : "-";
    return String.raw`${RegExp.escape(part)}(?:${hyphen}\r?\n[ >]*)?`;
  });
  return sources.join("");
}

export interface Span {
  start: number;
  end: number;
}

/** A text to forget, as people type it and however it was escaped on its way into storage. */
export class Phrase {
  /** Then it reads the same in every legacy encoding. */
  readonly isAscii: boolean;
  private readonly spellings = new Set<string>();
  private pattern = /(?!)/g;

  constructor(typed: string) {
    const text = typed.trim().replace(/^["“„«'‘`](.*)["”“»'’`]$/s, "$1");
    if (text.length > MOST_CHARS)
      throw new UserError(`That is over ${MOST_CHARS} characters. Give a short part that is distinctive.`);
    if (!this.addSpelling(text))
      throw new UserError(
        `That is too short, and would match too much. Give at least ${FEWEST_LETTERS} letters or digits.`,
      );
    this.isAscii = isAscii(text);
  }

  /** From now on, this text counts as the phrase too. Returns false if it is too short for that. */
  addSpelling(text: string): boolean {
    const edges = new RegExp(`^${SEPARATOR}+|${SEPARATOR}+$`, "g");
    const forms = [AS_WRITTEN, UNESCAPED].map(({ fold }) => fold(text).replace(edges, ""));
    // In these scripts two characters make a name.
    const letters = (form: string): number =>
      form.replace(/[\p{sc=Han}\p{sc=Hangul}]/gu, "$&$&").match(/[\p{L}\p{M}\p{N}]/gu)?.length ?? 0;
    const fit = forms.filter((form) => letters(form) >= FEWEST_LETTERS);
    for (const form of fit) this.spellings.add(patternOf(form));
    if (fit.length > 0) this.pattern = new RegExp([...this.spellings].join("|"), "gu");
    return fit.length > 0;
  }

  isIn(text: string): boolean {
    return viewsOf(text).some(({ fold }) => fold(text).search(this.pattern) >= 0);
  }

  /** As `isIn`, for a text of any length. */
  async isInLong(text: string): Promise<boolean> {
    return !(await this.partsWithIt(text).next()).done;
  }

  async firstSpanIn(text: string): Promise<Span | undefined> {
    for await (const { start, end } of this.partsWithIt(text)) {
      const [span] = this.spansIn(text.slice(start, end));
      if (span) return shifted(span, start);
    }
    return undefined;
  }

  /** The parts overlap by more than a match takes. */
  private async *partsWithIt(text: string): AsyncGenerator<Span> {
    for (let start = 0; start < text.length; start += TURN_CHARS) {
      if (start > 0) await nextTurn();
      const end = start + TURN_CHARS + WINDOW_CHARS;
      if (this.isIn(text.slice(start, end))) yield { start, end };
    }
  }

  /** Where it stands, in order. Folding piece by piece is slow, so only the parts that hold it are. */
  spansIn(text: string): Span[] {
    const spans: Span[] = [];
    for (const { start, end } of this.lineSpansIn(text).flatMap(windowsOf)) {
      const part = text.slice(start, end);
      if (!this.isIn(part)) continue;
      for (const { fold, pieces } of viewsOf(part)) {
        const known = new Map<string, string>();
        const [starts, ends]: [number[], number[]] = [[], []];
        const folded = part.replace(pieces, (piece: string, at: number) => {
          const plain = known.getOrInsertComputed(piece, fold);
          for (let unit = 0; unit < plain.length; unit++) {
            starts.push(start + at);
            ends.push(start + at + piece.length);
          }
          return plain;
        });
        for (const { 0: match, index } of folded.matchAll(this.pattern))
          spans.push({ start: starts[index] ?? 0, end: ends[index + match.length - 1] ?? 0 });
      }
    }
    return joined(spans);
  }

  redact(text: string, gap: string = GAP): string {
    return replaced(text, this.spansIn(text), gap);
  }

  /** Removes each line that a match touches, also where that brings two halves of a match together. */
  async withoutLines(text: string): Promise<string> {
    let lines: Span[] = [];
    let end = 0;
    for await (const part of this.partsWithIt(text)) {
      // One line may fill many parts.
      if (part.end <= end) continue;
      const start = text.slice(0, part.start).lastIndexOf("\n") + 1;
      end = text.indexOf("\n", part.end) + 1 || Infinity;
      lines = lines.concat(this.lineSpansIn(text.slice(start, end)).map((span) => shifted(span, start)));
    }
    return lines.length === 0 ? text : this.withoutLines(replaced(text, joined(lines), ""));
  }

  /** The first match, with a little of its line. */
  async excerpt(text: string): Promise<string | undefined> {
    const first = await this.firstSpanIn(text);
    if (!first) return undefined;
    const before = text.slice(Math.max(0, first.start - EXCERPT_MARGIN), first.start);
    const match = text.slice(first.start, first.end) + text.slice(first.end).split("\n", 1)[0];
    return oneLine(before.replace(/^.*\n|^[\udc00-\udfff]/s, "") + match, 100);
  }

  /** The whole lines that hold it, in order. */
  lineSpansIn(text: string): Span[] {
    const lineEnd = /\r\n?|\n|$/g;
    const after = (whole: string, at: number): number => {
      lineEnd.lastIndex = at;
      lineEnd.test(whole);
      return lineEnd.lastIndex;
    };
    const spans: Span[] = [];
    // What folds to nothing must not turn two line breaks into one.
    const apart = text.replace(/\r(?!\n)/g, "\r ");
    for (const { fold } of viewsOf(text)) {
      const folded = fold(apart);
      // The start of one line, in both texts.
      let [line, foldedLine] = [0, 0];
      const reach = (at: number): number => {
        for (let next = after(folded, foldedLine); next <= at; next = after(folded, next))
          [line, foldedLine] = [after(text, line), next];
        return line;
      };
      for (const { 0: match, index } of folded.matchAll(this.pattern))
        spans.push({ start: reach(index), end: after(text, reach(index + match.length - 1)) });
    }
    return joined(spans);
  }
}

function viewsOf(text: string): View[] {
  return text.search(ESCAPE) < 0 ? [AS_WRITTEN] : [AS_WRITTEN, UNESCAPED];
}

/** A whole file may be one line. The windows overlap by more than a match takes. */
function windowsOf({ start, end }: Span): Span[] {
  return Array.from({ length: Math.ceil((end - start) / WINDOW_CHARS) }, (_, index) => ({
    start: start + index * WINDOW_CHARS,
    end: Math.min(end, start + (index + 2) * WINDOW_CHARS),
  }));
}

function shifted({ start, end }: Span, by: number): Span {
  return { start: start + by, end: end + by };
}

function joined(spans: Span[]): Span[] {
  const apart: Span[] = [];
  for (const span of spans.sort((a, b) => a.start - b.start)) {
    const last = apart.at(-1);
    if (last && span.start < last.end) last.end = Math.max(last.end, span.end);
    else apart.push(span);
  }
  return apart;
}

function replaced(text: string, spans: Span[], gap: string): string {
  const starts = [0, ...spans.map(({ end }) => end)];
  return starts.map((start, index) => text.slice(start, spans[index]?.start)).join(gap);
}
