import { createHash } from "node:crypto";
import { existsSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { type SimpleGit, simpleGit } from "simple-git";
import type { FileChange, FileVersion } from "../workspace/file.ts";

export const MAIN = "refs/heads/main";
/** Holds a commit until the store has recorded it, so that the branch only ever has what landed. */
const PENDING = "refs/mull/pending";
const MOST_VERSIONS = 2000;
const MOST_LOOSE_OBJECTS = 150;
const MOST_PACKS = 10;
const NO_OBJECT = "0".repeat(40);

export type FileWrite = Pick<FileChange, "path" | "after">;

/** Mode and object id, as `git ls-tree` gives them. */
export function fingerprint(file: FileVersion): string {
  const id = createHash("sha1").update(`blob ${file.bytes.length}\0`).update(file.bytes).digest("hex");
  return `${modeOf(file)} ${id}`;
}

function modeOf(file: FileVersion): string {
  return file.executable ? "100755" : "100644";
}

/**
 * One space's history: a bare repository, written by `fast-import`. With no work tree, index or
 * user configuration in play, no hook, ignore file or attribute can alter what is stored.
 * Every command here prints something, because simple-git waits 50 ms after a silent one.
 */
export class Repository {
  private readonly folder: string;

  constructor(folder: string) {
    this.folder = folder;
  }

  /** Call under the space's lock, which proves that git's own lock files are left over from a crash. */
  async prepare(): Promise<void> {
    for (const ref of [MAIN, PENDING, "HEAD"]) rmSync(join(this.folder, `${ref}.lock`), { force: true });
    if (existsSync(this.folder)) return;
    const fresh = new Repository(`${this.folder}.new`);
    rmSync(fresh.folder, { recursive: true, force: true });
    await fresh.git().raw("init", "--bare", "--initial-branch=main", "--object-format=sha1");
    await fresh.import([commitHeader(MAIN, "Start")]);
    renameSync(fresh.folder, this.folder);
  }

  /** The fingerprint of each file on the branch. */
  async files(): Promise<Map<string, string>> {
    const listing = await this.git().raw("ls-tree", "-r", "-z", MAIN);
    const entries = listing.matchAll(/(\d+) blob (\w+)\t([^\0]+)\0/g);
    return new Map(Array.from(entries, ([, mode, id, path = ""]) => [path, `${mode} ${id}`]));
  }

  commitHandEdits(files: FileWrite[]): Promise<void> {
    return this.commit(MAIN, "Edit by hand", files);
  }

  commitPending(subject: string, changeId: string, key: string, files: FileWrite[]): Promise<void> {
    return this.commit(PENDING, `${subject}\n\nMull-Change: ${changeId}\nMull-Landing: ${key}`, files);
  }

  acceptPending(): Promise<void> {
    return this.import([`reset ${MAIN}\nfrom ${PENDING}^0\n\n`]);
  }

  /** What each of these landings changed, oldest first. Commits are found by trailer, never by hash. */
  async changesOf(keys: string[]): Promise<FileChange[]> {
    const commits = await this.log(`--max-count=${keys.length}`, ...keys.map(byLanding), MAIN);
    if (commits.length !== keys.length)
      throw new Error(`${this.folder} lacks a commit that the store records`);
    return commits.flatMap(({ files }) => files);
  }

  async pendingChanges(): Promise<FileChange[]> {
    return (await this.log("--max-count=1", PENDING)).flatMap(({ files }) => files);
  }

  /** A file's versions after a landing, oldest first, each with the change that made it. */
  async versionsSince(key: string, path: string): Promise<{ file: FileVersion | undefined; by?: string }[]> {
    const landing = (await this.git().raw("rev-list", "--max-count=1", byLanding(key), MAIN)).trim();
    const commits = await this.log(
      `--max-count=${MOST_VERSIONS}`,
      `${landing}..${MAIN}`,
      "--",
      `:(literal)${path}`,
    );
    return commits.flatMap(({ files, changeId }) =>
      files.filter((file) => file.path === path).map(({ after }) => ({ file: after, by: changeId })),
    );
  }

  /** The lines that each change or hand edit brought into a file, oldest first. Undos and redos are left out. */
  async additionsTo(path: string): Promise<{ changeId?: string; at: number; lines: string[] }[]> {
    if (!existsSync(this.folder)) return [];
    const format = "--format=%x00%ct %(trailers:key=Mull-Change,valueonly,separator=) %s";
    const options = ["--reverse", "--unified=0", "--no-renames", format];
    const log = await this.git().raw(["log", ...options, MAIN, "--", `:(literal)${path}`]);
    return log.split("\0").flatMap((commit) => {
      const [, seconds, changeId, verb] = /^(\d+) (\w*) (\w+)/.exec(commit) ?? [];
      if (!seconds || verb === "Undo" || verb === "Redo") return [];
      const patch = commit.slice(commit.indexOf("\n@@")).split(/\r?\n/);
      const side = (sign: string): string[] =>
        patch.filter((line) => line.startsWith(sign)).map((line) => line.replace(/^.\ufeff?/, ""));
      const removed = new Set(side("-"));
      const lines = side("+").filter((line) => !removed.has(line));
      return { changeId: changeId || undefined, at: Number(seconds) * 1000, lines };
    });
  }

  /** Each commit leaves a few loose objects, which waste space and slow every walk through the history. */
  async pack(): Promise<void> {
    if (!existsSync(this.folder)) return;
    const counts = await this.git().raw("count-objects", "-v");
    const count = (name: string): number => Number(new RegExp(`^${name}: (\\d+)`, "m").exec(counts)?.[1]);
    if (count("packs") > MOST_PACKS)
      await this.git().raw("repack", "-a", "-d", "-n", "--no-write-bitmap-index");
    else if (count("count") > MOST_LOOSE_OBJECTS) await this.git().raw("repack", "-d", "-n");
  }

  private async log(
    ...selection: string[]
  ): Promise<{ changeId: string | undefined; files: FileChange[] }[]> {
    const format = "--format=//%(trailers:key=Mull-Change,valueonly,separator=)";
    const log = await this.git().raw([
      "log",
      "--reverse",
      "--raw",
      "-z",
      "--no-abbrev",
      "--no-renames",
      format,
      ...selection,
    ]);
    // No path holds two slashes in a row.
    const commits = log.split("//").slice(1);
    const entries = commits.map((commit) => [...commit.matchAll(/:(\d+) (\d+) (\w+) (\w+) \w\0([^\0]+)\0/g)]);
    const blobs = await this.blobs(entries.flat().flatMap((entry) => entry.slice(3, 5)));
    const version = (mode?: string, id = ""): FileVersion | undefined => {
      const bytes = blobs.get(id);
      return bytes && { bytes, executable: mode === "100755" };
    };
    return entries.map((files, index) => ({
      changeId: commits[index]?.match(/^\w+/)?.[0],
      files: files.map(([, oldMode, newMode, oldId, newId, path = ""]) => ({
        path,
        before: version(oldMode, oldId),
        after: version(newMode, newId),
      })),
    }));
  }

  private async blobs(ids: string[]): Promise<Map<string, Buffer>> {
    const wanted = [...new Set(ids)].filter((id) => id !== NO_OBJECT);
    const blobs = new Map<string, Buffer>();
    if (wanted.length === 0) return blobs;
    const output: Buffer = await this.git(`${wanted.join("\n")}\n`).binaryCatFile(["--batch=%(objectsize)"]);
    let offset = 0;
    for (const id of wanted) {
      const start = output.indexOf("\n", offset) + 1;
      const size = Number(output.toString("latin1", offset, start));
      if (Number.isNaN(size)) throw new Error(`${this.folder} lacks the object ${id}`);
      blobs.set(id, output.subarray(start, start + size));
      offset = start + size + 1;
    }
    return blobs;
  }

  private commit(ref: string, message: string, files: FileWrite[]): Promise<void> {
    const removals = files.filter(({ after }) => !after).map(({ path }) => `D ${quoted(path)}\n`);
    const writes = files.flatMap(({ path, after }) =>
      after
        ? [`M ${modeOf(after)} inline ${quoted(path)}\ndata ${after.bytes.length}\n`, after.bytes, "\n"]
        : [],
    );
    return this.import([commitHeader(ref, message), `from ${MAIN}^0\n`, ...removals, ...writes]);
  }

  private async import(commands: (string | Buffer)[]): Promise<void> {
    const stream = [...commands, "progress imported\ndone\n"].map((part) => Buffer.from(part));
    // With --done, input that a crash cut short is refused whole.
    await this.git(Buffer.concat(stream)).raw(
      "fast-import",
      "--quiet",
      "--force",
      "--done",
      "--date-format=now",
    );
  }

  private git(input?: string | Buffer): SimpleGit {
    return simpleGit({
      config: ["core.fsync=committed,reference", "core.ignoreCase=false"],
      allowConfig: ["core.fsync", "core.ignoreCase"],
      allowEnvironment: ["GIT_DIR", "GIT_CONFIG_NOSYSTEM", "GIT_TEMPLATE_DIR"],
      // The default stops reading 50 ms after git exits, which on a busy machine cuts the output short.
      completion: { onClose: true, onExit: false },
      // The default overlooks a git that was killed before it could complain.
      errors: (error, { exitCode }) =>
        error ?? (exitCode === 0 ? undefined : Buffer.from("git was interrupted")),
      input: () => input,
    }).env({ PATH: process.env.PATH, GIT_DIR: this.folder, GIT_CONFIG_NOSYSTEM: "1", GIT_TEMPLATE_DIR: "" });
  }
}

function byLanding(key: string): string {
  return `--grep=^Mull-Landing: ${key}$`;
}

function commitHeader(ref: string, message: string): string {
  return `commit ${ref}\ncommitter Mull <mull@localhost> now\ndata ${Buffer.byteLength(message) + 1}\n${message}\n`;
}

export function quoted(path: string): string {
  return `"${path.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
}
