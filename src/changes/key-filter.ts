import { findOwnKeys, REDACTED, type Secret, scanForSecrets, withoutSecrets } from "../base/secrets.ts";
import { type FileVersion, isBinary, textIn, withText } from "../workspace/file.ts";
import { isNotes } from "../workspace/paths.ts";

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
    // Manuals and scripts are full of sample passwords.
    const found = (await scanForSecrets(text)).filter(({ isGuess }) => !isGuess || isNotes(path));
    const secrets = [...findOwnKeys(text, this.ownKeys), ...found];
    if (secrets.length === 0) return { kept: file };
    const known = new Set(this.found.map(({ value }) => value));
    const fresh = secrets.filter(({ value }) => !known.has(value));
    for (const secret of fresh) this.found.push(secret);
    const values = [...new Set(secrets.map(({ value }) => RegExp.escape(value)))].join("|");
    for (const [line] of text.matchAll(new RegExp(`^(?:.*?(?:${values}))+.*`, "gm")))
      this.originals.getOrInsert(withoutSecrets(line, secrets), []).push(line);
    return { kept: withText(file, withoutSecrets(text, secrets)), kind: fresh[0]?.kind };
  }

  /** Without the keys that scans have found. */
  withoutKnown(file: FileVersion | undefined): FileVersion | undefined {
    return this.edit(file, (text) => withoutSecrets(text, this.found));
  }

  restore(file: FileVersion | undefined): FileVersion | undefined {
    const used = new Map<string, number>();
    const original = (line: string): string => {
      const index = used.get(line) ?? 0;
      used.set(line, index + 1);
      return this.originals.get(line)?.[index] ?? line;
    };
    return this.edit(file, (text) =>
      text.replace(new RegExp(`^.*${RegExp.escape(REDACTED)}.*`, "gm"), original),
    );
  }

  private edit(file: FileVersion | undefined, change: (text: string) => string): FileVersion | undefined {
    if (!file || this.found.length === 0 || isBinary(file)) return file;
    const text = textIn(file);
    const changed = change(text);
    return changed === text ? file : withText(file, changed);
  }
}
