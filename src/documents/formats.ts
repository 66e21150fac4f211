import { UserError } from "../base/errors.ts";
import type { Format } from "./text.ts";

/** Only the parser's process calls these. A UserError completes a sentence that starts with the file's name. */
export const convert: Record<Format, (bytes: Buffer, url?: string) => Promise<string>> = {
  pdf: pdfText,
  docx: wordText,
  xlsx: workbookText,
  html: (bytes) => htmlText(bytes.toString()),
  article: async (bytes, url) => (await import("./article.ts")).articleOf(bytes.toString(), url),
};

async function pdfText(bytes: Buffer): Promise<string> {
  const { extractText, getDocumentProxy } = await import("unpdf");
  const document = await getDocumentProxy(new Uint8Array(bytes)).catch((error: Error) => {
    throw error.name === "PasswordException"
      ? new UserError("has a password. Save a copy without one.")
      : error;
  });
  const { text: pages } = await extractText(document);
  // What was filled in or commented lies beside a page's own text.
  for (const index of pages.keys()) {
    const notes = await (await document.getPage(index + 1)).getAnnotations();
    for (const { fieldName, fieldValue, contentsObj } of notes) {
      if (fieldValue?.length && fieldValue !== "Off") pages[index] += `\n${fieldName}: ${fieldValue}`;
      else if (contentsObj?.str) pages[index] += `\nComment: ${contentsObj.str}`;
    }
  }
  if (pages.every((page) => page.trim() === ""))
    throw new UserError("holds no text, so it is probably a scan. Its pages can be sent as photos.");
  return pages.map((page, index) => `[Page ${index + 1}]\n${page.trim() || "(no text)"}`).join("\n\n");
}

async function wordText(buffer: Buffer): Promise<string> {
  const { default: mammoth } = await import("mammoth");
  const convertImage = mammoth.images.imgElement(async () => ({ src: "" }));
  const { value } = await mammoth.convertToHtml({ buffer }, { convertImage });
  return htmlText(value);
}

async function workbookText(bytes: Buffer): Promise<string> {
  const { default: readWorkbook } = await import("read-excel-file/node");
  const sheets = await readWorkbook(bytes);
  return sheets
    .map(({ sheet, data }) => [`## ${sheet}`, ...data.map((row) => row.map(csvField).join(","))].join("\n"))
    .join("\n\n");
}

function csvField(value: unknown): string {
  if (value instanceof Date) return dateText(value);
  // Excel shows 15 digits, and stores the noise of binary fractions beyond them.
  if (typeof value === "number")
    return String(Number.isInteger(value) ? value : Number(value.toPrecision(15)));
  const text = String(value ?? "");
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** Excel stores a time without a date as one on the day before its calendar starts. */
function dateText(date: Date): string {
  const [day = "", time = ""] = new Date(Math.round(date.getTime() / 1000) * 1000)
    .toISOString()
    .split(/[T.]/);
  if (day === "1899-12-30") return time;
  return time === "00:00:00" ? day : `${day} ${time}`;
}

async function htmlText(html: string): Promise<string> {
  const { markdownOf } = await import("./html.ts");
  return markdownOf(html);
}
