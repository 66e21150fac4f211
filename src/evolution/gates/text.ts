import { type LineChanges, narrowed } from "../../changes/lines.ts";
import { fold } from "../../text/fold.ts";
import { type FileChange, type FileVersion, isBinary, textIn } from "../../workspace/file.ts";

/** A binary file has no text. A stray byte does not make one binary here, since the prompt would still show it. */
export function textOf(file: FileVersion | undefined): string {
  const text = textIn(file);
  if (!isBinary(file)) return text;
  const start = text.slice(0, 4000);
  return start.split("\ufffd").length > start.length / 4 ? "" : text.replaceAll("\0", "");
}

/** What a line says, whatever its bullet, case, spacing and full stop. */
export function foldLine(line: string): string {
  return fold(line)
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
  return known.getOrInsertComputed(file, () => {
    const part = narrowed(file);
    const [before, after] = [distinct(part.before), distinct(part.after)];
    return { added: [...after.difference(before)], removed: [...before.difference(after)] };
  });
}

/** The files that the model takes as instructions or as the truth about the person. */
export function isTrusted(path: string): boolean {
  return path === "AGENT.md" || path === "MEMORY.md" || path.startsWith("skills/");
}
