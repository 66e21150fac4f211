import type { Candidate, Verdict } from "../../changes/gate.ts";
import { narrowed } from "../../changes/lines.ts";
import { wordsOrCharactersOf } from "../../text/words.ts";
import { type FileChange, isSame } from "../../workspace/file.ts";
import { differenceOf, foldLine, textOf } from "./text.ts";

const MUCH = 0.4;
/** Below both, it is a correction, however small the file. */
const FEW = { words: 40, lines: 3 };

function isSmallEditOfHuge(file: FileChange): boolean {
  return (narrowed(file).before?.bytes.length ?? 0) < (file.before?.bytes.length ?? 0) / 10;
}

/** Text that is moved, merged or reworded within the draft is not lost. */
export function noCollapse({ origin, files, view }: Candidate): Verdict {
  // A scheduled task replaces its own last result.
  if (origin === "chat" || origin === "task") return undefined;
  // A few lines are no share of a huge file, and counting its words would hold up other chats.
  const shrunk = files
    .filter((file) => !isSmallEditOfHuge(file))
    .filter((file) => file.before && (differenceOf(file).removed.length > 0 || !textOf(file.before)));
  if (shrunk.length === 0) return undefined;
  const memory = textOf(view.read("MEMORY.md"));
  const remaining = new Set(
    [memory, ...files.map(({ after }) => textOf(after))].flatMap((text) => text.split("\n").map(foldLine)),
  );
  const written = files.flatMap((file) => differenceOf(file).added).join("\n");

  const shareLost = (file: FileChange): number => {
    const { path, before, after } = file;
    if (!textOf(before)) {
      const isMoved = files.some((other) => isSame(other.after, before));
      return isMoved || !before?.bytes.length ? 0 : 1 - (after?.bytes.length ?? 0) / before.bytes.length;
    }
    const { added, removed } = differenceOf(file);
    const gone = removed.filter((line) => !remaining.has(foldLine(line)) && !/^#+ [\d-]+$/.test(line));
    const spare = new Map<string, number>();
    for (const word of wordsOrCharactersOf(path.startsWith("memory/") ? `${written}\n${memory}` : written))
      spare.set(word, (spare.get(word) ?? 0) + 1);
    let lost = 0;
    for (const word of wordsOrCharactersOf(gone.join("\n"))) {
      const left = spare.get(word) ?? 0;
      if (left > 0) spare.set(word, left - 1);
      else lost++;
    }
    const isFew =
      lost < FEW.words && gone.length - added.length < FEW.lines && (after || path.startsWith("memory/"));
    return isFew || lost === 0 ? 0 : lost / wordsOrCharactersOf(textOf(before)).length;
  };
  for (const file of shrunk) {
    const share = shareLost(file);
    if (share > MUCH) return { hold: `It removes ${Math.round(share * 100)}% of ${file.path}.` };
  }
  return undefined;
}
