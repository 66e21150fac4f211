import { extname } from "node:path";
import { UserError } from "../base/errors.ts";
import { decodeText } from "../text/encoding.ts";
import type { Job } from "./isolation.ts";

export type Format = "pdf" | "docx" | "xlsx" | "html" | "article";

const FORMATS = new Map<string, Format>([
  [".pdf", "pdf"],
  [".docx", "docx"],
  [".xlsx", "xlsx"],
  [".xlsm", "xlsx"],
  [".html", "html"],
  [".htm", "html"],
]);

/** The container of Office files before 2007, and of later ones that have a password. */
const OLE_FILE = "d0cf11e0a1b11ae1";

function startsWith(bytes: Uint8Array, hex: string): boolean {
  return Buffer.from(bytes.subarray(0, hex.length / 2)).toString("hex") === hex;
}

/** Whether a document's source is text too, which someone may want to edit. */
export function hasTextSource(name: string): boolean {
  return /\.(csv|tsv|html?)$/i.test(name);
}

/**
 * The text of a PDF, Word, Excel, CSV or HTML file, or undefined for any other kind.
 * Throws a UserError if it is encrypted, scanned, damaged, too large or in an old format.
 */
export async function documentText(
  name: string,
  bytes: Uint8Array,
  signal?: AbortSignal,
): Promise<string | undefined> {
  const extension = extname(name).toLowerCase();
  if (extension === ".csv" || extension === ".tsv") return decodeText(bytes);
  if (extension === ".doc" || extension === ".xls")
    throw new UserError(`${name} is in an old Office format. It can be read once saved as ${extension}x.`);
  const format =
    FORMATS.get(extension) ?? (!extension && startsWith(bytes, "255044462d") ? "pdf" : undefined);
  if (!format) return undefined;
  if (startsWith(bytes, OLE_FILE))
    throw new UserError(`${name} has a password, or is in an old Office format. Save a plain new copy.`);
  // Decoded here, so that no parser's process has to load the detector of encodings.
  return parse(name, { format, bytes: format === "html" ? Buffer.from(decodeText(bytes)) : bytes }, signal);
}

/** A web page as readable Markdown. With its address, an article is cut out of the page and links are absolute. */
export function htmlToMarkdown(html: string, signal?: AbortSignal, url?: string): Promise<string> {
  return parse("The page", { format: url ? "article" : "html", bytes: Buffer.from(html), url }, signal);
}

async function parse(name: string, job: Job, signal?: AbortSignal): Promise<string> {
  const { parseInIsolation } = await import("./isolation.ts");
  const result = await parseInIsolation(job, signal);
  if ("fault" in result) throw new UserError(`${name} ${result.fault}`);
  return result.text;
}
