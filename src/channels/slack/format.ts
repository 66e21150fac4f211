import type { types } from "@slack/bolt";
import { groupNeighbours } from "../../base/neighbours.ts";
import { parseMarkdown } from "../markdown/parse.ts";
import { escapeHtml, type Span, spellOutLinks, textOf } from "../markdown/spans.ts";
import { splitSpans } from "../markdown/split.ts";

/** What `chat.update` takes as text. Counting bytes is the strictest reading of it. */
const MAX_TEXT_BYTES = 4000;
/** Slack refuses large blocks without publishing the limit, so this stays at what a Markdown block may hold. */
const MAX_BLOCK_BYTES = 12_000;

export interface Formatted {
  /** Slack looks for no markup in rich text, so nothing in it can ping. */
  block: types.RichTextBlock;
  /** The same words, escaped, for notifications and screen readers. */
  text: string;
}

function inline({ text, style }: Span): types.RichTextText | types.RichTextLink {
  const { bold, italic, strike, code, href } = style;
  const styled = (bold || italic || strike || code) && { style: { bold, italic, strike, code } };
  return href ? { type: "link", url: href, text, ...styled } : { type: "text", text, ...styled };
}

/** Each code block stands alone, and so does each stretch of quoted or unquoted text. */
function paragraphsOf(spans: Span[]): Span[][] {
  return groupNeighbours(
    spans,
    ({ style }, { style: last }) => !style.block && !last.block && style.quote === last.quote,
  );
}

function elementOf(paragraph: Span[]): types.RichTextBlockElement[] {
  const { block, quote } = paragraph[0]?.style ?? {};
  if (block) {
    const elements = [{ type: "text" as const, text: textOf(paragraph) }];
    return [{ type: "rich_text_preformatted", elements, ...(quote && { border: 1 }) }];
  }
  // An element starts on a new line by itself, and Slack refuses empty text.
  const elements = paragraph
    .map(({ text, style }, index) => {
      const rest = index === 0 ? text.replace(/^\n/, "") : text;
      return inline({ text: index === paragraph.length - 1 ? rest.replace(/\n$/, "") : rest, style });
    })
    .filter(({ text }) => text);
  return elements.length > 0 ? [{ type: quote ? "rich_text_quote" : "rich_text_section", elements }] : [];
}

function render(spans: Span[]): Formatted {
  return {
    block: { type: "rich_text", elements: paragraphsOf(spans).flatMap(elementOf) },
    text: escapeHtml(textOf(spellOutLinks(spans))),
  };
}

function fits(spans: Span[]): boolean {
  const { block, text } = render(spans);
  return (
    Buffer.byteLength(text) <= MAX_TEXT_BYTES && Buffer.byteLength(JSON.stringify(block)) <= MAX_BLOCK_BYTES
  );
}

/** An address that would fill a message once it is escaped is written out, so that it can be split. */
function withoutHugeLinks(spans: Span[]): Span[] {
  const isHuge = ({ style: { href } }: Span): boolean =>
    Buffer.byteLength(escapeHtml(href ?? "")) > MAX_TEXT_BYTES / 2;
  if (!spans.some(isHuge)) return spans;
  return spellOutLinks(spans).map(({ text, style }) => ({ text, style: { ...style, href: undefined } }));
}

/** A link shows only its label, and an invisible word joiner keeps Slack from finding an address. */
function withoutAddresses({ text, style }: Span): Span {
  return { text: text.replace(/:(?=\/|$)/g, ":\u2060"), style: { ...style, href: undefined } };
}

/** What a preview shows of a text. It is an edit, which cannot turn link previews off. */
export function formatPreview(markdown: string): Formatted | undefined {
  const [first] = splitSpans(parseMarkdown(markdown).map(withoutAddresses), { length: MAX_TEXT_BYTES, fits });
  return first && render(first);
}

/** The messages that carry a Markdown text, in order. */
export function formatForSlack(markdown: string): Formatted[] {
  return splitSpans(withoutHugeLinks(parseMarkdown(markdown)), { length: MAX_TEXT_BYTES, fits }).map(render);
}
