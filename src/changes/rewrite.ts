import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { MB } from "../base/bytes.ts";
import { gitIn } from "../base/git.ts";
import { blobId, fastImport, MAIN, quoted, readBlobs, sizesOf } from "./git.ts";

const BYTES_AT_ONCE = 32 * MB;

/** What is to stand in a file's place: the very same buffer to leave it, or nothing to remove it. */
export type Filter = (path: string, bytes: Buffer) => Promise<Buffer | undefined>;

interface Entry {
  path: string;
  mode: string;
  /** Absent for a removal. */
  blob?: string;
}

interface Commit {
  committer: string;
  message: string;
  entries: Entry[];
}

/** Every version of every file on a repository's branch, once each. */
export async function* versionsInHistory(folder: string): AsyncGenerator<{ path: string; bytes: Buffer }> {
  if (existsSync(folder)) yield* versionsOf(folder, await commitsOf(folder));
}

/**
 * Passes every version through a filter, and destroys all objects that the new branch does not need.
 * Each commit stays, even if it is left empty, because the store finds commits by their trailers.
 * The branch moves in one step, so after a crash this can simply run again. Call it under the space's lock.
 */
export async function rewriteHistory(
  folder: string,
  filter: Filter,
  reword: (line: string) => string,
): Promise<void> {
  if (!existsSync(folder)) return;
  removeLeftovers(folder);
  const commits = await commitsOf(folder);
  const { replacements, pending } = await storeFiltered(folder, commits, filter);
  const commands = commits.map((commit) => commitCommand(commit, replacements, reword));
  await fastImport(folder, [...pending, `reset ${MAIN}\n`, ...commands]).catch(() => {
    // What git prints can quote a path, which must stay out of the log.
    throw new Error(`git fast-import failed in ${folder}`);
  });
  const refs = (await gitIn(folder).raw("for-each-ref", "--format=%(refname)")).split("\n");
  const deletions = refs.filter((ref) => ref && ref !== MAIN).map((ref) => `delete ${ref}\n`);
  await gitIn(folder, `start\n${deletions.join("")}commit\n`).raw("update-ref", "--stdin");
  // These two have nothing else to print.
  const traced = gitIn(folder, undefined, { GIT_TRACE: "1" });
  await traced.raw("repack", "-a", "-d", "-q", "-n");
  await traced.raw("prune", "--expire=now");
}

/** Locks, crash reports and unfinished packs, and whatever would keep old objects alive or name them. */
function removeLeftovers(folder: string): void {
  const leftover = /\.(lock|keep)$|(^|\/)(fast_import_crash_|\.?tmp[_-]|commit-graph)|^logs$/;
  for (const path of readdirSync(folder, { recursive: true, encoding: "utf8" }))
    if (leftover.test(path)) rmSync(join(folder, path), { recursive: true, force: true });
}

/**
 * Resolves with the blob that takes each version's place, by old blob and path. The last blobs are left
 * `pending`, to share the commits' pack: git would write a few on their own as files, and sync each.
 */
async function storeFiltered(
  folder: string,
  commits: Commit[],
  filter: Filter,
): Promise<{ replacements: Map<string, string>; pending: (string | Buffer)[] }> {
  const replacements = new Map<string, string>();
  const pending: (string | Buffer)[] = [];
  let pendingBytes = 0;
  for await (const { path, blob, bytes } of versionsOf(folder, commits)) {
    const kept = await filter(path, bytes);
    if (kept) replacements.set(`${blob} ${path}`, kept === bytes ? blob : blobId(kept));
    if (!kept || kept === bytes) continue;
    pending.push(`blob\ndata ${kept.length}\n`, kept, "\n");
    pendingBytes += kept.length;
    // A whole history need not fit in memory.
    if (pendingBytes < BYTES_AT_ONCE) continue;
    await fastImport(folder, pending.splice(0));
    pendingBytes = 0;
  }
  return { replacements, pending };
}

function commitCommand(
  { committer, message, entries }: Commit,
  replacements: Map<string, string>,
  reword: (line: string) => string,
): string {
  const worded = message.replace(/^(?!Mull-[\w-]+: ).+$/gm, reword);
  const lines = entries.map(({ path, mode, blob }) => {
    const id = replacements.get(`${blob} ${path}`);
    return id ? `M ${mode} ${id} ${quoted(path)}\n` : `D ${quoted(path)}\n`;
  });
  // Sorting puts removals first, for a file that takes the place of a folder.
  return `commit ${MAIN}\ncommitter ${committer}\ndata ${Buffer.byteLength(worded)}\n${worded}\n${lines.sort().join("")}\n`;
}

async function commitsOf(folder: string): Promise<Commit[]> {
  const options = ["--reverse", "--root", "--raw", "-z", "--no-abbrev", "--no-renames", "--date=raw"];
  const log = await gitIn(folder).raw(["log", ...options, "--format=%cn <%ce> %cd%x00%B", MAIN]);
  const fields = log.split("\0");
  const commits: Commit[] = [];
  for (let index = 0; index + 1 < fields.length; index += 2) {
    const [first = "", second = ""] = fields.slice(index, index + 2);
    const [, mode, blob, status] = /^\n?:\d+ (\d+) \w+ (\w+) (\w)$/.exec(first) ?? [];
    if (mode) commits.at(-1)?.entries.push({ path: second, mode, blob: status === "D" ? undefined : blob });
    else commits.push({ committer: first, message: second, entries: [] });
  }
  return commits;
}

async function* versionsOf(
  folder: string,
  commits: Commit[],
): AsyncGenerator<{ path: string; blob: string; bytes: Buffer }> {
  const paths = new Map<string, Set<string>>();
  for (const { path, blob } of commits.flatMap(({ entries }) => entries))
    if (blob) paths.getOrInsert(blob, new Set()).add(path);
  const ids = [...paths.keys()];
  const sizes = await sizesOf(folder, ids);
  for (let start = 0, end = 0; start < ids.length; start = end) {
    for (let total = 0; end < ids.length && total < BYTES_AT_ONCE; end++)
      total += sizes.get(ids[end] ?? "") ?? 0;
    for (const [blob, bytes] of await readBlobs(folder, ids.slice(start, end)))
      for (const path of paths.get(blob) ?? []) yield { path, blob, bytes };
  }
}
