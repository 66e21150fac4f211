import { LRUCache } from "lru-cache";
import { MB } from "../base/bytes.ts";
import { walk } from "../workspace/disk.ts";
import type { FileVersion } from "../workspace/file.ts";
import type { Jail } from "../workspace/jail.ts";
import { isLearned } from "../workspace/paths.ts";
import { type FileWrite, fingerprint, type Repository } from "./git.ts";

const BYTES_PER_COMMIT = 32 * MB;
/** A file could change again within one step of the file system's clock, so newer stamps prove nothing. */
const STAMP_SETTLES_MS = 2000;

const fingerprints = new LRUCache<string, string>({ maxSize: 50_000, sizeCalculation: () => 1 });

/**
 * Brings the branch level with the disk, so that the next commit holds one change and nothing else.
 * `pinned` has the versions that the change was merged with, which count even if a file has been saved since.
 */
export async function commitHandEdits(
  repository: Repository,
  jail: Jail,
  pinned: Map<string, FileVersion | undefined>,
): Promise<void> {
  const committed = await repository.files();
  let batch: FileWrite[] = [];
  let batchBytes = 0;
  const compare = (path: string, file: FileVersion | undefined): string | undefined => {
    const print = file && fingerprint(file);
    if (print !== committed.get(path)) {
      batch.push({ path, after: file });
      batchBytes += file?.bytes.length ?? 0;
    }
    return print;
  };

  const gone = new Set([...committed.keys()].filter((path) => !pinned.has(path)));
  for await (const [path, stats] of walk(jail.roots.space, (folder) => isLearned(`${folder}/file`))) {
    if (!isLearned(path) || pinned.has(path) || stats.size > jail.maxFileBytes) continue;
    gone.delete(path);
    const stamp = `${stats.dev} ${stats.ino} ${stats.size} ${stats.ctimeMs}`;
    if (committed.has(path) && fingerprints.get(stamp) === committed.get(path)) continue;
    const print = compare(path, jail.read(path));
    if (Date.now() - stats.ctimeMs > STAMP_SETTLES_MS) fingerprints.set(stamp, print);
    if (batchBytes > BYTES_PER_COMMIT) {
      await repository.commitHandEdits(batch);
      batch = [];
      batchBytes = 0;
    }
  }
  for (const path of gone) compare(path, undefined);
  for (const [path, file] of pinned) compare(path, file);
  if (batch.length > 0) await repository.commitHandEdits(batch);
}
