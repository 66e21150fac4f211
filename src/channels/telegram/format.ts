import { parseMarkdown } from "../markdown/parse.ts";
import { runsOf, type Span, spellOutLinks, textOf } from "../markdown/spans.ts";
import { splitSpans } from "../markdown/split.ts";

const MAX_LENGTH = 4096;
const MAX_HTML_BYTES = 32_768;
/** Telegram formats 100 entities in a message, and counts the addresses and commands that it finds itself. */
const MAX_TAGS = 90;

export interface Formatted {
  html: string;
  /** The same words, for when Telegram refuses the markup. */
  plain: string;
}

function escapeHtml(text: string): string {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

/** Telegram does not let code hold other formatting, or sit inside any but a quote. */
function spanHtml({ text, style }: Span): string {
  let html = escapeHtml(text);
  if (style.block?.language)
    return `<pre><code class="language-${style.block.language}">${html}</code></pre>`;
  if (style.block) return `<pre>${html}</pre>`;
  if (style.code && !style.href) return `<code>${html}</code>`;
  if (style.bold) html = `<b>${html}</b>`;
  if (style.italic) html = `<i>${html}</i>`;
  if (style.strike) html = `<s>${html}</s>`;
  return style.href ? `<a href="${escapeHtml(style.href).replaceAll('"', "&quot;")}">${html}</a>` : html;
}

function toHtml(spans: Span[]): string {
  return runsOf(spans, "quote")
    .map((run) => {
      const html = run.map(spanHtml).join("");
      return run[0]?.style.quote ? `<blockquote>${html}</blockquote>` : html;
    })
    .join("");
}

function toPlain(spans: Span[]): string {
  return textOf(spellOutLinks(spans));
}

function fits(spans: Span[]): boolean {
  const html = toHtml(spans);
  const tags = html.split("</").length - 1;
  return tags <= MAX_TAGS && Buffer.byteLength(html) <= MAX_HTML_BYTES && toPlain(spans).length <= MAX_LENGTH;
}

/** The messages that carry a Markdown text, in order. */
export function formatForTelegram(markdown: string): Formatted[] {
  const messages = splitSpans(parseMarkdown(markdown), { length: MAX_LENGTH, fits });
  return messages.map((spans) => ({ html: toHtml(spans), plain: toPlain(spans) }));
}
