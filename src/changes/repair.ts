import { cpSync, existsSync, mkdirSync, realpathSync, renameSync, rmSync } from "node:fs";
import { messageOf, unlessRefused } from "../base/errors.ts";
import { gitIn } from "../base/git.ts";
import { historyOf } from "../base/home.ts";
import type { Db, Store } from "../store/store.ts";
import { oneLine, plural } from "../text/strings.ts";
import { walk } from "../workspace/disk.ts";
import { isLearned } from "../workspace/paths.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { markSettled } from "./changes.ts";
import { fastImport, MAIN, PENDING, quoted, Repository } from "./git.ts";
import { Salvage, type SavedCommit, type Snapshot } from "./salvage.ts";

interface Parts {
  store: Store;
  workspace: Workspace;
}

interface Landing {
  key: string;
  number: number;
  settled: number;
}

const EMPTY_TREE = Buffer.alloc(0);

// These take the space's lock themselves. The ledger would first try to finish a landing, which damage may prevent.

/** What is wrong with a space's history, if anything. */
export function damageIn({ store, workspace }: Parts, space: string): Promise<string | undefined> {
  const folder = historyOf(workspace.home, space);
  return store.locks.hold(`space-${space}`, async () => {
    const landings = await landingsIn(store.db, space);
    if (!existsSync(folder)) return landings.length > 0 ? "its repository is missing" : undefined;
    try {
      // Its progress is something to print, which spares it simple-git's wait.
      await gitIn(folder).raw("fsck", "--no-dangling", "--progress");
      const refs = landings.every(({ settled }) => settled) ? [MAIN] : [MAIN, PENDING];
      const messages = await gitIn(folder).raw(["log", "--format=%B", ...refs, "--"]);
      const known = new Set(
        Array.from(messages.matchAll(/^Mull-(?:Landing|Lost): (.+)$/gm), ([, key]) => key),
      );
      const lacking = numbersOf(landings.filter(({ key }) => !known.has(key)));
      return lacking.length > 0
        ? `it lacks ${plural(lacking.length, "change")} that the store records`
        : undefined;
    } catch (error) {
      const said = messageOf(error);
      return `git says "${oneLine(/^(error|fatal|missing|broken).*/m.exec(said)?.[0] ?? said, 150)}"`;
    }
  });
}

/**
 * Builds the history anew from every change that can still be read whole, and leaves the space's files alone.
 * The damaged repository is copied to `keepIn` first. Resolves with the numbers of the changes that are lost.
 */
export function repairHistory({ store, workspace }: Parts, space: string, keepIn: string): Promise<number[]> {
  const folder = historyOf(workspace.home, space);
  return store.locks.hold(`space-${space}`, async () => {
    // The name that the next landing clears away, should this be interrupted.
    const scratch = `${folder}.new`;
    rmSync(scratch, { recursive: true, force: true });
    const [unpacked, fresh] = [`${scratch}/unpacked`, `${scratch}/fresh`];
    mkdirSync(scratch);
    for (const one of [unpacked, fresh]) await new Repository(one).prepare();
    const salvage = new Salvage();
    salvage.add("tree", EMPTY_TREE);
    if (existsSync(folder)) cpSync(realpathSync(folder), keepIn, { recursive: true });
    await salvage.read(folder, unpacked);
    // The files themselves are the latest versions.
    const jail = workspace.jail(space);
    for await (const [path] of walk(jail.roots.space, (below) => isLearned(`${below}/file`))) {
      const file = isLearned(path) && unlessRefused(() => jail.read(path));
      if (file) salvage.add("blob", file.bytes);
    }

    const { commands, lost } = replay(salvage, await landingsIn(store.db, space));
    await fastImport(fresh, commands);
    for (const { key } of lost) await markSettled(store.db, key);
    rmSync(folder, { recursive: true, force: true });
    renameSync(fresh, folder);
    rmSync(scratch, { recursive: true, force: true });
    return numbersOf(lost);
  });
}

/**
 * Each landing that is kept changes just what it changed before. Whatever else differs between two of them,
 * lost landings included, becomes an edit by hand.
 */
function replay(salvage: Salvage, landings: Landing[]): { commands: (string | Buffer)[]; lost: Landing[] } {
  const commits = [...salvage.commits.values()];
  const parents = new Set(commits.map(({ parent }) => parent));
  const byKey = new Map<string | undefined, SavedCommit>();
  // A landing that was tried twice left a commit that nothing follows.
  for (const commit of commits.sort((a, b) => Number(parents.has(a.id)) - Number(parents.has(b.id))))
    byKey.set(/^Mull-Landing: (.+)$/m.exec(commit.message)?.[1], commit);

  const commands: (string | Buffer)[] = [];
  const stored = new Set<string>();
  const blobOf = (entry: string): Buffer | undefined => salvage.blobs.get(entry.slice(-40));
  const branch: Snapshot = new Map();
  const write = (ref: string, committer: string, message: string, paths: string[], files: Snapshot): void => {
    const lines: string[] = [];
    for (const path of paths) {
      const entry = files.get(path);
      const bytes = entry && !stored.has(entry) && blobOf(entry);
      if (bytes) commands.push(`blob\ndata ${bytes.length}\n`, bytes, "\n");
      if (bytes) stored.add(entry);
      lines.push(entry ? `M ${entry} ${quoted(path)}\n` : `D ${quoted(path)}\n`);
      if (entry) branch.set(path, entry);
      else branch.delete(path);
    }
    const from = ref === MAIN ? "" : `from ${MAIN}\n`;
    const header = `commit ${ref}\ncommitter ${committer}\ndata ${Buffer.byteLength(message)}\n${message}\n${from}`;
    commands.push(`${header}${lines.sort().join("")}\n`);
  };
  const differing = (a: Snapshot, b: Snapshot): string[] =>
    [...new Set([...a.keys(), ...b.keys()])].filter((path) => a.get(path) !== b.get(path));
  const isReadable = (files: Snapshot, path: string): boolean => {
    const entry = files.get(path);
    return entry === undefined || blobOf(entry) !== undefined;
  };

  const steps = landings.map((landing) => {
    const commit = byKey.get(landing.key);
    const parent = salvage.commits.get(commit?.parent ?? "");
    if (!commit || !parent) return { landing };
    const [before, after] = [salvage.snapshotOf(parent.tree), salvage.snapshotOf(commit.tree)];
    const isWhole = differing(before, after).every(
      (path) => isReadable(before, path) && isReadable(after, path),
    );
    // A root that is lost hides what changed, even if it is the same on both sides.
    return { landing, kept: isWhole && !before.has("") ? { commit, parent } : undefined };
  });
  const lost = steps.flatMap(({ landing, kept }) => (kept ? [] : [landing]));
  const start = `Start\n\n${lost.map(({ key }) => `Mull-Lost: ${key}\n`).join("")}`;
  write(MAIN, `Mull <mull@localhost> ${Math.floor(Date.now() / 1000)} +0000`, start, [], branch);
  for (const { landing, kept } of steps) {
    if (!kept) continue;
    const { commit, parent } = kept;
    const [before, after] = [salvage.snapshotOf(parent.tree), salvage.snapshotOf(commit.tree)];
    const lostFolders = [...before.keys()].filter((path) => path.endsWith("/"));
    const between = differing(branch, before).filter(
      (path) => isReadable(before, path) && !lostFolders.some((one) => path.startsWith(one)),
    );
    if (between.length > 0) write(MAIN, parent.committer, "Edit by hand\n", between, before);
    // One that a crash interrupted is left for the ledger to finish.
    write(
      landing.settled ? MAIN : PENDING,
      commit.committer,
      commit.message,
      differing(before, after),
      after,
    );
  }
  return { commands, lost };
}

function landingsIn(db: Db, space: string): Promise<Landing[]> {
  return db
    .selectFrom("landings")
    .innerJoin("changes", "changes.id", "landings.change")
    .select(["landings.key", "landings.settled", "changes.number"])
    .where("landings.space", "=", space)
    .orderBy("landings.id")
    .execute();
}

function numbersOf(landings: Landing[]): number[] {
  return [...new Set(landings.map(({ number }) => number))];
}
