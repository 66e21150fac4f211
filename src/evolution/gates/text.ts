import type { LineChanges } from "../../changes/lines.ts";
import { decodeText } from "../../text/strings.ts";
import { type FileChange, type FileVersion, isBinary } from "../../workspace/file.ts";

/** Without the characters that take no room, and with look-alike forms such as full-width letters made plain. */
export function visible(text: string): string {
  return /[^\p{ASCII}]/u.test(text)
    ? text.replace(/\p{Default_Ignorable_Code_Point}/gu, "").normalize("NFKC")
    : text;
}

/** A binary file has no text. A stray byte does not make one binary here, since the prompt would still show it. */
export function textOf(file: FileVersion | undefined): string {
  if (!file) return "";
  const text = decodeText(file.bytes);
  if (!isBinary(file)) return text;
  const start = text.slice(0, 4000);
  return start.split("\ufffd").length > start.length / 4 ? "" : text.replaceAll("\0", "");
}

/** What a line says, whatever its bullet, case, spacing and full stop. */
export function gistOf(line: string): string {
  return visible(line)
    .toLowerCase()
    .replace(/\s+/g, " ")
    .replace(/<!--.{0,200}?-->/g, "")
    .trim()
    .replace(/^(?:[-*+•]|\d+[.)]) | ?[.!。]$/g, "");
}

const known = new WeakMap<FileChange, LineChanges>();

/** The distinct lines that stand on one side only. Unlike a diff, this takes linear time and ignores order. */
export function differenceOf(file: FileChange): LineChanges {
  const distinct = (version: FileVersion | undefined): Set<string> =>
    new Set(
      textOf(version)
        .split("\n")
        .map((line) => line.trim())
        .filter(Boolean),
    );
  let difference = known.get(file);
  if (!difference) {
    const [before, after] = [distinct(file.before), distinct(file.after)];
    difference = {
      added: [...after].filter((line) => !before.has(line)),
      removed: [...before].filter((line) => !after.has(line)),
    };
    known.set(file, difference);
  }
  return difference;
}

/** The files that the model takes as instructions or as the truth about the person. */
export function isTrusted(path: string): boolean {
  return path === "AGENT.md" || path === "MEMORY.md" || path.startsWith("skills/");
}
