import { UserError } from "../base/errors.ts";
import { isPlainText } from "../text/encoding.ts";
import { head } from "../text/strings.ts";
import type { Draft } from "../workspace/draft.ts";
import { type FileVersion, isHuge, textFile, textIn } from "../workspace/file.ts";

/**
 * One part of the system prompt. It may depend on the space's files and on nothing else,
 * because providers cache a request only up to the first byte that differs from the last.
 */
export type PromptSection = (draft: Draft) => string | undefined;

export function assemblePrompt(sections: readonly PromptSection[], draft: Draft): string {
  return sections
    .map((section) => section(draft))
    .filter(Boolean)
    .join("\n\n");
}

/** No more of a huge file than can be shown, which is some of its start and some of its end. */
function endsOf(file: FileVersion | undefined, limit: number): FileVersion | undefined {
  const most = 8 * limit;
  if (!file || !isHuge(file) || file.bytes.length < 2 * most || !isPlainText(file.bytes)) return file;
  return textFile(
    file.bytes.toString("utf8", 0, most) + file.bytes.toString("utf8", file.bytes.length - most),
  );
}

/** A file's text under its name. If all of it fits, the run has seen it and may rewrite it. */
export function fileSection(path: string, limit: number, ifMissing?: string): PromptSection {
  return (draft) => {
    const wrap = (body: string): string => `<file path="${path}">\n${body}\n</file>`;
    try {
      const file = draft.read(path);
      const text = textIn(endsOf(file, limit)).replaceAll("\r\n", "\n").trim();
      if (file && !isHuge(file) && text.length <= limit) draft.markSeen(path, file);
      if (text === "") return ifMissing && wrap(ifMissing);
      if (text.length <= limit) return wrap(text);
      // New lines are appended, so the end matters most.
      const start = head(text, limit / 4).replace(/\n.*$/, "");
      const end = text.slice(start.length - limit).replace(/^.*\n|^[\udc00-\udfff]/, "");
      return `${wrap(`${start}\n[…]\n${end}`)}\nThe middle of ${path} is left out here. Read or search it when needed.`;
    } catch (error) {
      if (error instanceof UserError) return error.message;
      throw error;
    }
  };
}
