import { findOwnKeys, scanForSecrets } from "../../base/secrets.ts";
import type { Candidate } from "../../changes/gate.ts";
import { narrowed } from "../../changes/lines.ts";
import { isPlainText } from "../../text/encoding.ts";
import { visible } from "../../text/fold.ts";
import { type FileVersion, textIn } from "../../workspace/file.ts";

/** Why the draft may not land, if it brings in a secret. One that it leaves or moves is not the draft's doing. */
export async function secretIn(
  { origin, files: whole, summary = "", evidence = [] }: Candidate,
  ownKeys: string[],
): Promise<string | undefined> {
  const files = whole.map(narrowed);
  const kindIn = async (text: string, before = ""): Promise<string | undefined> => {
    const plain = visible(text);
    // The manuals in a skill that a person chose to install are full of sample passwords.
    const found = (await scanForSecrets(plain)).filter(({ isGuess }) => !isGuess || origin !== "import");
    return [...findOwnKeys(plain, ownKeys), ...found].find(({ value }) => !before.includes(value))?.kind;
  };
  // A program reads a script's bytes, whatever encoding they seem to be in.
  const contentOf = (file: FileVersion | undefined): string =>
    !file || isPlainText(file.bytes) ? textIn(file) : `${textIn(file)}\n${file.bytes}`.replaceAll("\0", "");
  const held = files.map(({ before }) => contentOf(before)).join("\n");
  const places: [place: string, text: string, before?: string][] = [
    ["A file's name", files.flatMap(({ path, before }) => (before ? [] : path)).join("\n")],
    ...files.map(({ path, after }): [string, string, string] => [path, contentOf(after), held]),
    ["The summary", summary],
    ["A quote", evidence.join("\n")],
  ];
  for (const [place, text, before] of places) {
    const kind = await kindIn(text, before);
    if (kind)
      return `${place} would hold what looks like ${kind}, so nothing was saved. Leave it out, or say only where it is kept.`;
  }
  return undefined;
}
