import { parseMarkdown } from "../markdown/parse.ts";
import { runsOf, type Span, sliceSpans, spellOutLinks, textOf } from "../markdown/spans.ts";

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what it removes
const ESCAPE_SEQUENCE = /\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)/g;
const CONTROL = /[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu;
const SGR = { bold: 1, dim: 2, italic: 3, underline: 4, strike: 9, cyan: 36 };

/** Leaves nothing that could move the cursor, set the clipboard or reorder what is shown. */
export function printable(text: string): string {
  return text.replace(ESCAPE_SEQUENCE, "").replace(CONTROL, "");
}

export function paint(
  text: string,
  colour: boolean,
  ...looks: (keyof typeof SGR | false | undefined)[]
): string {
  const codes = looks.flatMap((look) => (look ? SGR[look] : []));
  return colour && codes.length > 0 ? `\x1b[${codes.join(";")}m${text}\x1b[0m` : text;
}

function withQuoteBars(run: Span[]): Span[] {
  if (!run[0]?.style.quote) return run;
  return [
    { text: "│ ", style: {} },
    ...run.map(({ text, style }) => ({ text: text.replaceAll("\n", "\n│ "), style })),
  ];
}

/** Cleans twice, because parsing turns `&#27;` into the character. */
function layOut(markdown: string): Span[] {
  const spans = runsOf(spellOutLinks(parseMarkdown(printable(markdown))), "quote").flatMap(withQuoteBars);
  return spans.map(({ text, style }) => ({ text: printable(text), style }));
}

function render(spans: Span[], colour: boolean): string {
  const painted = spans.map(({ text, style: { bold, italic, strike, href, code, block } }) => {
    if (!colour) return strike ? `~~${text}~~` : code ? `\`${text}\`` : text;
    const emphasis = [bold && "bold", italic && "italic", strike && "strike"] as const;
    return paint(text, colour, ...emphasis, href ? "underline" : false, (code || block) && "cyan");
  });
  return painted.join("");
}

export function formatForTerminal(markdown: string, colour: boolean): string {
  return render(layOut(markdown), colour);
}

/** The end of a text, in at most `rows` rows. It errs on the short side, taking unusual characters as wide. */
export function formatTail(markdown: string, colour: boolean, rows: number, columns: number): string {
  const spans = layOut(markdown);
  const text = textOf(spans);
  let start = text.length;
  for (let row = 1, used = 0; start > 0; start--) {
    const unit = text[start - 1] ?? "";
    const width = unit === "\n" ? 0 : unit === "\t" ? 8 : unit >= "\u1100" ? 2 : 1;
    used += width;
    if (unit !== "\n" && used < columns * 0.9) continue;
    if (++row > rows) break;
    used = width;
  }
  if (/[\udc00-\udfff]/.test(text[start] ?? "")) start++;
  return render(sliceSpans(spans, start, text.length), colour).trimEnd();
}
