import { LRUCache } from "lru-cache";
import { MB } from "../base/bytes.ts";
import { unlessRefused } from "../base/errors.ts";
import { REDACTED } from "../base/secrets.ts";
import { walk } from "../workspace/disk.ts";
import { type FileChange, type FileVersion, isSame, makeWay, textFile, textIn } from "../workspace/file.ts";
import { hasSettled, type Jail, stampOf } from "../workspace/jail.ts";
import { isLearned } from "../workspace/paths.ts";
import { type FileWrite, fingerprint, type Repository } from "./git.ts";
import { KeyFilter } from "./key-filter.ts";
import { changedLines } from "./lines.ts";

const BYTES_PER_COMMIT = 32 * MB;

const fingerprints = new LRUCache<string, string>({ maxSize: 50_000, sizeCalculation: () => 1 });

/** Writes a space's files to its history for one landing, with the keys that people put in them left out. */
export class History {
  readonly repository: Repository;
  private readonly jail: Jail;
  private readonly filter: KeyFilter;
  private readonly tell: (text: string) => Promise<void>;
  private committed = new Map<string, string>();
  private batch: FileWrite[] = [];

  constructor(repository: Repository, jail: Jail, keys: string[], tell: (text: string) => Promise<void>) {
    this.repository = repository;
    this.jail = jail;
    this.filter = new KeyFilter(keys);
    this.tell = tell;
  }

  /** Brings the branch level with the disk, and pins the files of a landing. */
  async commitHandEdits(files: FileChange[]): Promise<void> {
    const { jail } = this;
    const committed = await this.repository.files();
    this.committed = committed;
    const pinned = new Set(files.map(({ path }) => path));
    const gone = new Set(committed.keys()).difference(pinned);
    let batchBytes = 0;
    for await (const [path, stats] of walk(jail.roots.space, (folder) => isLearned(`${folder}/file`))) {
      if (!isLearned(path) || pinned.has(path) || stats.size > jail.maxFileBytes) continue;
      gone.delete(path);
      const stamp = stampOf(stats);
      if (committed.has(path) && fingerprints.get(stamp) === committed.get(path)) continue;
      // One file that cannot be read must not stop the others from being saved.
      const file = unlessRefused(() => jail.read(path));
      if (!file) continue;
      const isFiltered = await this.compare(path, file);
      if (!isFiltered && hasSettled(stats)) fingerprints.set(stamp, committed.get(path));
      batchBytes += this.batch.at(-1)?.path === path ? stats.size : 0;
      if (batchBytes <= BYTES_PER_COMMIT) continue;
      await this.flush();
      batchBytes = 0;
    }
    for (const path of gone) await this.compare(path, undefined);
    await this.pin(files);
  }

  /** Commits the versions that a change was merged with, which count even if a file has been saved since. */
  async pin(files: FileChange[]): Promise<void> {
    for (const { path, before } of files) await this.compare(path, before);
    await this.flush();
  }

  async commitPending(subject: string, changeId: string, key: string, files: FileChange[]): Promise<void> {
    for (const file of files) {
      // No gate stops a password that a person saves through the console or an import.
      const { kind } = await this.filter.scan(file.path, textFile(changedLines(file).added.join("\n")));
      if (kind) await this.tellOf(file.path, kind);
    }
    const filtered = files.map(({ path, after }) => ({ path, after: this.filter.withoutKnown(after) }));
    await this.repository.commitPending(subject, changeId, key, filtered);
  }

  /** Turns steps between committed versions into steps between the files themselves. */
  withKeys(files: FileChange[]): FileChange[] {
    return files.map((file) => this.filter.restore(file));
  }

  /** Queues a file if it differs from the branch. Resolves with whether something was left out of it. */
  private async compare(path: string, file: FileVersion | undefined): Promise<boolean> {
    const known = this.committed.get(path);
    await makeWay(file);
    const own = file && fingerprint(file);
    await makeWay(file);
    if (own === known) return false;
    const { kept, kind } = file ? await this.filter.scan(path, file) : {};
    const print = kept === file ? own : kept && fingerprint(kept);
    if (print === known) return true;
    this.batch.push({ path, after: kept });
    if (print) this.committed.set(path, print);
    else this.committed.delete(path);
    if (isSame(kept, file)) return false;
    const marks = (text: string): number => text.split(REDACTED).length;
    if (marks(textIn(kept)) > marks(textIn(known ? await this.repository.version(known) : undefined)))
      await this.tellOf(path, kind ?? "a key");
    return true;
  }

  private tellOf(path: string, kind: string): Promise<void> {
    return this.tell(
      `${path} holds what looks like ${kind}. I left it in the file, where the model can read it, and kept it out of the history.`,
    );
  }

  private async flush(): Promise<void> {
    if (this.batch.length > 0) await this.repository.commitHandEdits(this.batch.splice(0));
  }
}
