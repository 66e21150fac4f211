import { UserError } from "../base/errors.ts";
import { appendLines, inEndingsOf } from "../changes/lines.ts";

/** Models see and write plain line feeds, whatever the file was saved with. */
export function editText(text: string, old: string, replacement: string): string {
  if (old === "") return appendLines(text, replacement);
  const sought = inEndingsOf(text, old);
  const found = text.includes(sought) ? sought : old;
  const start = text.indexOf(found);
  if (start < 0) throw new UserError("`old` is not in the file. Read the file, and copy the text exactly.");
  if (text.includes(found, start + 1))
    throw new UserError("`old` stands in several places. Give more of the text around it.");
  return text.slice(0, start) + inEndingsOf(text, replacement) + text.slice(start + found.length);
}
