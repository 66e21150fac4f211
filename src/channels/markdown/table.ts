import type { Tokens } from "marked";
import { inlineSpans } from "./inline.ts";
import { type Span, type Style, textOf } from "./spans.ts";

/** About what a phone shows of a code block before it wraps. */
const MAX_GRID_WIDTH = 44;
const MAX_LABEL_LENGTH = 60;
const UNEVEN_WIDTH = /[\p{M}\p{Extended_Pictographic}\u{1100}-\u{11ff}\u{2e80}-\u{10ffff}]/u;

type Cell = Span[];

function grid(rows: Cell[][], align: Tokens.Table["align"]): string | undefined {
  if (rows.flat(2).some(({ text, style }) => style.href || UNEVEN_WIDTH.test(text))) return undefined;
  const texts = rows.map((row) => row.map(textOf));
  const widths = align.map((_, column) =>
    texts.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 1),
  );
  const rule = widths.map((width) => "─".repeat(width));
  if (rule.join("  ").length > MAX_GRID_WIDTH) return undefined;
  const pad = (text: string, column: number): string =>
    text[align[column] === "right" ? "padStart" : "padEnd"](widths[column] ?? 0);
  return texts
    .toSpliced(1, 0, rule)
    .map((row) => row.map(pad).join("  ").trimEnd())
    .join("\n");
}

/** Markdown drops the cells of a row that has more than the heading, as when a cell holds a `|`. */
function dropsCells(table: Tokens.Table): boolean {
  const size = (text: string): number => text.replace(/[\s|\\]/g, "").length;
  const kept = table.rows.flat().map((cell) => cell.text);
  return size(table.raw.split("\n").slice(2).join("")) > size(kept.join(""));
}

/** A narrow table is an aligned grid. Any other becomes a group of "heading: value" lines for each row. */
export function tableSpans(table: Tokens.Table, style: Style): Span[] {
  const asBlock = (text: string): Span[] => [{ text, style: { ...style, block: { language: "" } } }];
  if (dropsCells(table)) return asBlock(table.raw.trimEnd());
  const labels = table.header.map((cell) => inlineSpans(cell.tokens, { ...style, bold: true }));
  const rows = table.rows.map((row) => row.map((cell) => inlineSpans(cell.tokens, style)));
  const aligned = grid([labels, ...rows], table.align);
  if (aligned) return asBlock(aligned);
  if (rows.length === 0 || table.header.some((cell) => cell.text.length > MAX_LABEL_LENGTH)) {
    return asBlock(table.raw.trimEnd());
  }
  const plain = (text: string): Span => ({ text, style });
  const line = (cell: Cell, column: number): Span[] => {
    const label = labels[column] ?? [];
    return [plain("\n"), ...label, plain(label.length > 0 ? ": " : ""), ...cell];
  };
  return rows.flatMap((row) => [plain("\n"), ...row.flatMap(line)]).slice(2);
}
