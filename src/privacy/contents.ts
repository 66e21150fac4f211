import { hash } from "node:crypto";
import { basename } from "node:path";
import { MB } from "../base/bytes.ts";
import { UserError } from "../base/errors.ts";
import { documentText } from "../documents/text.ts";
import { filesInZip } from "../skills/install/zip.ts";
import { allReadingsOf, decodeText, isLegacyText, isPlainText, isText } from "../text/encoding.ts";
import { editFrontMatter } from "../text/front-matter.ts";
import { isSkillFile, LEARNED_FILES, LEARNED_FOLDERS } from "../workspace/paths.ts";
import type { Phrase } from "./phrase.ts";

const MOST_UNPACKED_BYTES = 200 * MB;
const ZIP = Buffer.from("PK\x03\x04");

/** Decides what is left of a file without a phrase. The disk, the history and the store all ask here, and so agree. */
export class Contents {
  /** Files whose inside could not be read, such as a PDF with a password. */
  readonly unreadable = new Set<string>();
  private readonly verdicts = new Map<string, Promise<boolean>>();
  readonly phrase: Phrase;

  constructor(phrase: Phrase) {
    this.phrase = phrase;
  }

  /** The names that every space has do not count. */
  isNamed(path: string): boolean {
    const given = [...LEARNED_FILES, ...LEARNED_FOLDERS, "files"];
    const names = path.split("/").filter((name, depth) => !(depth === 0 && given.includes(name)));
    return this.phrase.isIn(names.filter((name) => !isSkillFile(name)).join("/"));
  }

  /** The very same buffer if nothing matches, and nothing if the file goes whole. */
  readonly scrub = async (path: string, bytes: Buffer): Promise<Buffer | undefined> => {
    if (this.isNamed(path)) return undefined;
    if (!isText(bytes) || /\.pdf$/i.test(path)) return (await this.holds(path, bytes)) ? undefined : bytes;
    const kept = this.withoutPhrase(bytes, isSkillFile(basename(path)));
    return kept && !(await this.holds(path, kept)) ? kept : undefined;
  };

  /** A wrong guess of the encoding must neither hide the phrase nor alter the lines that stay. */
  private withoutPhrase(bytes: Buffer, isSkill: boolean): Buffer | undefined {
    const reading = allReadingsOf(bytes).find(({ text }) => this.phrase.isIn(text));
    if (!reading) return bytes;
    if (isLegacyText(bytes)) this.addMisreadLines(reading.text, decodeText(bytes));
    // A skill that lost its description would no longer load.
    const redact = (yaml: string): string => this.phrase.redact(yaml, isLegacyText(bytes) ? "..." : "…");
    const left = this.phrase.withoutLines(isSkill ? editFrontMatter(reading.text, redact) : reading.text);
    return left.trim() === "" ? undefined : this.withoutPhrase(reading.encode(left), isSkill);
  }

  /** An edit saves a misread file garbled, and the history gives the original before such copies of it. */
  private addMisreadLines(text: string, guessed: string): void {
    const garbled = guessed.split("\n");
    for (const [index, line] of text.split("\n").entries())
      if (this.phrase.isIn(line)) this.phrase.addSpelling((garbled[index] ?? line).trim());
  }

  private holds(path: string, bytes: Buffer): Promise<boolean> {
    const key = `${hash("sha1", bytes)} ${path}`;
    return this.verdicts.getOrInsertComputed(key, () => this.isInside(path, bytes, path));
  }

  private async isInside(name: string, bytes: Buffer, outermost: string): Promise<boolean> {
    if (allReadingsOf(bytes).some(({ text }) => this.phrase.isIn(text))) return true;
    // Another program may have appended to a file in an encoding of its own.
    const embedded = isPlainText(bytes)
      ? []
      : [
          bytes.toString(),
          new TextDecoder("windows-1252").decode(bytes),
          bytes.toString("utf16le"),
          bytes.toString("utf16le", 1),
        ];
    if (embedded.some((text) => this.phrase.isIn(text))) return true;
    try {
      const text = await documentText(name, bytes);
      if (text !== undefined) return this.phrase.isIn(text);
      if (!bytes.subarray(0, ZIP.length).equals(ZIP)) return false;
      const files = await filesInZip(bytes);
      if (name !== outermost || files.reduce((sum, { size }) => sum + size, 0) > MOST_UNPACKED_BYTES)
        throw new UserError("The zip is too deep or too large.");
      for (const { path, read } of files) {
        if (this.phrase.isIn(path)) return true;
        if (await this.isInside(`${name}/${path}`, (await read()).bytes, outermost)) return true;
      }
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      this.unreadable.add(outermost);
    }
    return false;
  }
}
