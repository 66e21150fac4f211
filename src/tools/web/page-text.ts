import { isUtf8 } from "node:buffer";
import { decodeBuffer } from "encoding-sniffer";
import { UserError } from "../../base/errors.ts";
import { documentText, htmlToMarkdown } from "../../documents/text.ts";
import { oneLine } from "../../text/strings.ts";
import type { Page } from "./request.ts";

const TEXT = /^text\/|[/+](json|xml|yaml|javascript)$/;

export async function pageText({ url, contentType, bytes }: Page, signal: AbortSignal): Promise<string> {
  const type = contentType.replace(/;.*/, "").trim().toLowerCase();
  const start = bytes.toString("latin1", 0, 1024);
  const extension = documentKind(type, start, url);
  if (extension) return (await documentText(`the download.${extension}`, bytes, signal)) ?? "";

  const isUnlabelled = type === "" || type.endsWith("/octet-stream");
  const isPlainUtf8 = isUtf8(bytes) && !bytes.includes(0);
  if (!TEXT.test(type) && !isPlainUtf8)
    throw new UserError(`that is ${oneLine(type, 80) || "a binary file"}, which cannot be read as text.`);
  const isHtml = type.includes("html") || (isUnlabelled && /^\s*<(!doctype )?html/i.test(start));
  const text = decodeBuffer(bytes, {
    transportLayerEncodingLabel: /charset=["']?([\w:.-]+)/i.exec(contentType)?.[1],
    defaultEncoding: isUtf8(bytes) ? "utf-8" : "windows-1252",
    // In other text, a <meta> tag is only an example of one.
    ...(isHtml || type.endsWith("xml") ? {} : { maxBytes: 3 }),
  });
  return isHtml ? htmlToMarkdown(text, signal, url.href) : text;
}

function documentKind(type: string, start: string, url: URL): string | undefined {
  if (start.startsWith("%PDF-") || type === "application/pdf") return "pdf";
  if (type.includes("wordprocessingml")) return "docx";
  if (type.includes("spreadsheetml")) return "xlsx";
  return start.startsWith("PK") ? /\.(docx|xlsx)$/i.exec(url.pathname)?.[1] : undefined;
}
