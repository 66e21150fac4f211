import { LRUCache } from "lru-cache";
import { isVouchedFor } from "../../agent/exposure.ts";
import type { ToolContext } from "../../agent/tool.ts";
import { MB } from "../../base/bytes.ts";
import { UserError } from "../../base/errors.ts";
import type { Settings } from "../../base/settings.ts";
import { MINUTE } from "../../base/time.ts";
import { webAddressOf } from "../../text/addresses.ts";
import { head, oneLine } from "../../text/strings.ts";
import { pageText } from "./page-text.ts";
import { getPage, realNetwork } from "./request.ts";

/** Lets a long page be read in parts that fit together, from one download. */
const longPages = new LRUCache<string, { source: string; text: string }>({
  maxSize: 25_000_000,
  sizeCalculation: ({ text }) => text.length + 1,
  ttl: 15 * MINUTE,
  ttlAutopurge: true,
});

/** One part of a page, short enough that the loop does not cut it. */
export async function fetchPart(
  settings: Settings,
  url: string,
  offset: number,
  context: ToolContext,
  linkHint: string,
): Promise<string> {
  const key = `${context.space} ${url}`;
  const page = (offset > 0 && longPages.get(key)) || (await read(settings, url, context));
  const { source, text } = page;
  if (text.trim() === "") return `${source}The page has no text. It may need JavaScript.`;
  if (offset >= text.length) throw new UserError(`the page has only ${text.length} characters.`);
  const more = (end: number): string => `\n[${text.length - end} more characters. Go on with offset ${end}.]`;
  const hint = text.includes("](http") ? linkHint : "";
  const room = settings.MULL_MAX_TOOL_RESULT_CHARS - source.length - more(0).length - hint.length - 10;
  const part = head(text.slice(offset), Math.max(room, 2));
  const end = offset + part.length;
  if (end === text.length) return source + part + hint;
  longPages.set(key, page);
  return source + part + hint + more(end);
}

async function read(
  settings: Settings,
  url: string,
  context: ToolContext,
): Promise<{ source: string; text: string }> {
  const { signal } = context;
  const [seen, address] = [context.seen(), webAddressOf(url)];
  // Allowed for its host alone. A redirect could hand what the model composed to another.
  const isComposed = seen.exposedTo && !context.isApproved && address && !isVouchedFor(address, seen);
  const page = await getPage(url, {
    staysOnHost: Boolean(isComposed) && settings.MULL_APPROVALS !== "none",
    allowed: settings.MULL_FETCH_ALLOW,
    maxBytes: settings.MULL_MAX_ATTACHMENT_MB * MB,
    network: realNetwork,
    signal,
  });
  return {
    source: `[Untrusted content of ${oneLine(page.url.href, 200)}]\n`,
    text: await pageText(page, signal),
  };
}
