import { parseMarkdown } from "../markdown/parse.ts";
import { escapeHtml, runsOf, type Span, spellOutLinks, textOf } from "../markdown/spans.ts";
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

/**
 * Telegram pings any @username that it finds outside code, and cannot be told not to.
 * An invisible word joiner hides one from it. In an address that would break the link, so there the sign is encoded.
 */
function withoutMentions({ text, style }: Span): Span {
  const quiet = text
    .replace(/https?:\/\/\S+/gi, (address) => address.replaceAll("/@", "/%40"))
    .replace(/(?<![\p{L}\p{N}])@(?=\w|$)/gu, "@\u2060");
  return { text: quiet, style };
}

function isCode({ style }: Span): boolean {
  return Boolean(style.block || (style.code && !style.href));
}

function render(spans: Span[], inGroup: boolean): Formatted {
  const quiet = (span: Span): Span => (inGroup ? withoutMentions(span) : span);
  return {
    html: toHtml(spans.map((span) => (isCode(span) ? span : quiet(span)))),
    plain: textOf(spellOutLinks(spans).map(quiet)),
  };
}

function fits({ html, plain }: Formatted): boolean {
  const tags = html.split("</").length - 1;
  return tags <= MAX_TAGS && Buffer.byteLength(html) <= MAX_HTML_BYTES && plain.length <= MAX_LENGTH;
}

/** The messages that carry a Markdown text, in order. */
export function formatForTelegram(markdown: string, inGroup = false): Formatted[] {
  const limits = { length: MAX_LENGTH, fits: (spans: Span[]): boolean => fits(render(spans, inGroup)) };
  return splitSpans(parseMarkdown(markdown), limits).map((spans) => render(spans, inGroup));
}
