import { findOwnKeys, REDACTED, type Secret, scanForSecrets, withoutSecrets } from "../base/secrets.ts";
import { type FileChange, type FileVersion, isBinary, makeWay, textIn, withText } from "../workspace/file.ts";
import { isNotes } from "../workspace/paths.ts";

const MARKED_LINE = new RegExp(`^.*${RegExp.escape(REDACTED)}.*`, "gm");

/** Takes keys out of files on their way into the history, and puts them back on the way out. */
export class KeyFilter {
  private readonly ownKeys: string[];
  private readonly found: Secret[] = [];
  /** The lines that held keys, by what is left of them. */
  private readonly originals = new Map<string, string[]>();

  constructor(ownKeys: string[]) {
    this.ownKeys = ownKeys;
  }

  /** `kind` names the first key that no earlier scan had found. */
  async scan(path: string, file: FileVersion): Promise<{ kept?: FileVersion; kind?: string }> {
    if (isBinary(file)) return { kept: file };
    const text = textIn(file);
    await makeWay(file);
    // Manuals and scripts are full of sample passwords.
    const found = (await scanForSecrets(text)).filter(({ isGuess }) => !isGuess || isNotes(path));
    const secrets = [...findOwnKeys(text, this.ownKeys), ...found];
    if (secrets.length === 0) return { kept: file };
    const known = new Set(this.found.map(({ value }) => value));
    const fresh = secrets.filter(({ value }) => !known.has(value));
    for (const secret of fresh) this.found.push(secret);
    for (const [line] of text.matchAll(new RegExp(`^(?:.*?(?:${this.pattern().source}))+.*`, "gm")))
      this.originals.getOrInsert(withoutSecrets(line, secrets), []).push(line);
    return { kept: withText(file, withoutSecrets(text, secrets)), kind: fresh[0]?.kind };
  }

  /** Without the keys that scans have found. */
  withoutKnown(file: FileVersion | undefined): FileVersion | undefined {
    return this.edit(file, (text) => withoutSecrets(text, this.found));
  }

  /** Turns a step between two committed versions into one between the files themselves. */
  restore({ path, before, after }: FileChange): FileChange {
    const marked = (file: FileVersion | undefined): string[] =>
      (this.found.length > 0 && textIn(file).match(MARKED_LINE)) || [];
    const staying = new Set(marked(after));
    // A line that reads otherwise now still has the same key.
    const spare = marked(before)
      .filter((line) => !staying.has(line))
      .flatMap((line) => this.originals.get(line)?.[0]?.match(this.pattern()) ?? []);
    const restored = (file: FileVersion | undefined): FileVersion | undefined => {
      const used = new Map<string, number>();
      const original = (line: string): string => {
        const index = used.get(line) ?? 0;
        used.set(line, index + 1);
        return (
          this.originals.get(line)?.[index] ??
          line.replaceAll(REDACTED, () => (file === after && spare.shift()) || REDACTED)
        );
      };
      return this.edit(file, (text) => text.replace(MARKED_LINE, original));
    };
    return { path, before: restored(before), after: restored(after) };
  }

  private pattern(): RegExp {
    return new RegExp(this.found.map(({ value }) => RegExp.escape(value)).join("|"), "g");
  }

  private edit(file: FileVersion | undefined, change: (text: string) => string): FileVersion | undefined {
    if (!file || this.found.length === 0 || isBinary(file)) return file;
    const text = textIn(file);
    const changed = change(text);
    return changed === text ? file : withText(file, changed);
  }
}
