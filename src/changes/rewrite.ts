import { spawn } from "node:child_process";
import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { buffer, text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { MB } from "../base/bytes.ts";
import { MAIN, quoted } from "./git.ts";

const BYTES_PER_READ = 32 * MB;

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
  const stream = importStream(folder, await commitsOf(folder), filter, reword);
  await git(folder, ["fast-import", "--quiet", "--force", "--done"], stream);
  const refs = (await git(folder, ["for-each-ref", "--format=%(refname)"])).toString().split("\n");
  const deletions = refs.filter((ref) => ref && ref !== MAIN).map((ref) => `delete ${ref}\n`);
  await git(folder, ["update-ref", "--stdin"], deletions);
  await git(folder, ["repack", "-a", "-d", "-q", "-n"]);
  await git(folder, ["prune", "--expire=now"]);
}

/** Locks, crash reports and unfinished packs, and whatever would keep old objects alive or name them. */
function removeLeftovers(folder: string): void {
  const leftover = /\.(lock|keep)$|(^|\/)(fast_import_crash_|\.?tmp[_-]|commit-graph)|^logs$/;
  for (const path of readdirSync(folder, { recursive: true, encoding: "utf8" }))
    if (leftover.test(path)) rmSync(join(folder, path), { recursive: true, force: true });
}

async function* importStream(
  folder: string,
  commits: Commit[],
  filter: Filter,
  reword: (line: string) => string,
): AsyncGenerator<string | Buffer> {
  const replacements = new Map<string, string>();
  for await (const { path, blob, bytes } of versionsOf(folder, commits)) {
    const kept = await filter(path, bytes);
    if (!kept) continue;
    const name = kept === bytes ? blob : `:${replacements.size + 1}`;
    replacements.set(`${blob} ${path}`, name);
    if (kept !== bytes) yield* [`blob\nmark ${name}\ndata ${kept.length}\n`, kept, "\n"];
  }
  yield `reset ${MAIN}\n`;
  for (const { committer, message, entries } of commits) {
    const worded = message.replace(/^(?!Mull-[\w-]+: ).+$/gm, reword);
    const lines = entries.map(({ path, mode, blob }) => {
      const name = replacements.get(`${blob} ${path}`);
      return name ? `M ${mode} ${name} ${quoted(path)}\n` : `D ${quoted(path)}\n`;
    });
    // Sorting puts removals first, for a file that takes the place of a folder.
    yield `commit ${MAIN}\ncommitter ${committer}\ndata ${Buffer.byteLength(worded)}\n${worded}\n${lines.sort().join("")}\n`;
  }
  yield "done\n";
}

async function commitsOf(folder: string): Promise<Commit[]> {
  const options = ["--reverse", "--root", "--raw", "-z", "--no-abbrev", "--no-renames", "--date=raw"];
  const log = await git(folder, ["log", ...options, "--format=%cn <%ce> %cd%x00%B", MAIN]);
  const fields = log.toString().split("\0");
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
    if (blob) paths.set(blob, (paths.get(blob) ?? new Set<string>()).add(path));
  const catFile = (option: string, blobs: string[]): Promise<Buffer> =>
    git(folder, ["cat-file", `${option}=%(objectsize)`], [blobs.map((blob) => `${blob}\n`).join("")]);

  const blobs = [...paths.keys()];
  const sizes = (await catFile("--batch-check", blobs)).toString().split("\n").map(Number);
  for (let start = 0, end = 0; start < blobs.length; start = end) {
    for (let total = 0; end < blobs.length && total < BYTES_PER_READ; end++) total += sizes[end] ?? 0;
    const batch = blobs.slice(start, end);
    const output = await catFile("--batch", batch);
    let offset = 0;
    for (const [index, blob] of batch.entries()) {
      const size = sizes[start + index] ?? Number.NaN;
      if (Number.isNaN(size)) throw new Error(`${folder} lacks the object ${blob}`);
      offset = output.indexOf("\n", offset) + 1;
      const bytes = output.subarray(offset, offset + size);
      offset += size + 1;
      for (const path of paths.get(blob) ?? []) yield { path, blob, bytes };
    }
  }
}

/** Takes its input as a stream, because a whole history need not fit in memory. */
async function git(
  folder: string,
  args: string[],
  input: Iterable<string> | AsyncIterable<string | Buffer> = [],
): Promise<Buffer> {
  const child = spawn(
    "git",
    ["-c", "core.fsync=committed,reference", "-c", "core.ignoreCase=false", ...args],
    {
      env: { PATH: process.env.PATH, GIT_DIR: folder, GIT_CONFIG_NOSYSTEM: "1" },
    },
  );
  const exit = new Promise((resolve, reject) => child.on("close", resolve).on("error", reject));
  const fed = pipeline(input, child.stdin).catch((error: unknown) => error);
  const [output, , code, cause] = await Promise.all([buffer(child.stdout), text(child.stderr), exit, fed]);
  // What git prints can quote a path, which must stay out of the log.
  if (code !== 0) throw new Error(`git ${args[0]} failed in ${folder} with status ${code}`, { cause });
  return output;
}
