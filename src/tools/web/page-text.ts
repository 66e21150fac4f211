import { decodeBuffer, getEncoding } from "encoding-sniffer";
import { UserError } from "../../base/errors.ts";
import { documentText, htmlToMarkdown } from "../../documents/text.ts";
import { decodeText, isText } from "../../text/encoding.ts";
import { oneLine } from "../../text/strings.ts";
import type { Page } from "./request.ts";

const TEXT = /^text\/|[/+](json|xml|yaml|javascript)$/;
/** An encoding that no page has, by which the sniffer says that it found none. */
const UNDECLARED = "x-user-defined";

export async function pageText({ url, contentType, bytes }: Page, signal: AbortSignal): Promise<string> {
  const type = contentType.replace(/;.*/, "").trim().toLowerCase();
  const start = bytes.toString("latin1", 0, 1024);
  const extension = documentKind(type, start, url);
  if (extension) return (await documentText(`the download.${extension}`, bytes, signal)) ?? "";

  const isUnlabelled = type === "" || type.endsWith("/octet-stream");
  if (!TEXT.test(type) && !isText(bytes))
    throw new UserError(`that is ${oneLine(type, 80) || "a binary file"}, which cannot be read as text.`);
  const isHtml = type.includes("html") || (isUnlabelled && /^\s*<(!doctype )?html/i.test(start));
  const options = {
    transportLayerEncodingLabel: /charset=["']?([\w:.-]+)/i.exec(contentType)?.[1],
    defaultEncoding: UNDECLARED,
    // In other text, a <meta> tag is only an example of one.
    ...(isHtml || type.endsWith("xml") ? {} : { maxBytes: 3 }),
  };
  const text = getEncoding(bytes, options) === UNDECLARED ? decodeText(bytes) : decodeBuffer(bytes, options);
  return isHtml ? htmlToMarkdown(text, signal, url.href) : text;
}

function documentKind(type: string, start: string, url: URL): string | undefined {
  if (start.startsWith("%PDF-") || type === "application/pdf") return "pdf";
  if (type.includes("wordprocessingml")) return "docx";
  if (type.includes("spreadsheetml")) return "xlsx";
  return start.startsWith("PK") ? /\.(docx|xlsx)$/i.exec(url.pathname)?.[1] : undefined;
}
