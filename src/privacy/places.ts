import { readlinkSync, rmSync } from "node:fs";
import { rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { UserError } from "../base/errors.ts";
import { type Home, historyOf, homeAt } from "../base/home.ts";
import { rewriteHistory } from "../changes/rewrite.ts";
import { firstSpaceOf } from "../chat/accounts.ts";
import type { Uses } from "../chat/core.ts";
import { dropIndex } from "../memory/search/location.ts";
import type { Db } from "../store/store.ts";
import { entriesBelow } from "../workspace/disk.ts";
import type { FileVersion } from "../workspace/file.ts";
import type { Jail } from "../workspace/jail.ts";
import type { Contents } from "./contents.ts";
import { eraseRows, scrubRows } from "./rows.ts";

type Parts = Uses<"store" | "workspace" | "ledger">;

interface FileMatch {
  path: string;
  before?: FileVersion;
  /** Absent if it goes whole. */
  left?: Buffer;
}

/** A space, and those that its linked accounts had before, where their old files and history still lie. */
export async function spacesOf(db: Db, space: string): Promise<string[]> {
  const accounts = await db.selectFrom("accounts").select("id").where("space", "=", space).execute();
  const spaces = new Set([space, ...accounts.map(({ id }) => firstSpaceOf(id))]);
  const inUse = await db
    .selectFrom("accounts")
    .select("space")
    .where("space", "in", [...spaces])
    .execute();
  return [...spaces].filter((one) => one === space || !inUse.some((account) => account.space === one));
}

export async function* findInFiles(jail: Jail, contents: Contents): AsyncGenerator<FileMatch> {
  for await (const [path, stats] of entriesBelow(jail.roots.space, (folder) => !contents.isNamed(folder))) {
    const target = stats.isSymbolicLink() ? readlinkSync(join(jail.roots.space, path)) : "";
    if (contents.isNamed(path) || contents.phrase.isIn(target)) yield { path };
    else if (stats.isFile()) yield* matchOf(jail, path, contents);
  }
}

/** Only what the space can see anyway, so that forgetting is no way to probe the rest of the home. */
export async function findInShared(jail: Jail, contents: Contents): Promise<string[]> {
  const found: string[] = [];
  const folders = new Map([[jail.roots.workspace, "shared"]]);
  for (const folder of folders.values()) {
    for (const { name, isFolder } of jail.list(folder)) {
      const path = `${folder}/${name}`;
      const identity = jail.identityOf(path) ?? path;
      if (!isFolder) for await (const _ of matchOf(jail, path, contents)) found.push(path);
      else if (!folders.has(identity)) folders.set(identity, path);
    }
  }
  return found;
}

async function* matchOf(jail: Jail, path: string, contents: Contents): AsyncGenerator<FileMatch> {
  try {
    const before = jail.read(path);
    const left = before && (await contents.scrub(path, before.bytes));
    if (left !== before?.bytes) yield { path, before, left };
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    contents.unreadable.add(path);
  }
}

/** Safe to repeat, which is how it resumes after a crash. */
export function scrubSpace(
  { store, ledger, workspace }: Parts,
  space: string,
  contents: Contents,
): Promise<void> {
  const { home } = workspace;
  const jail = workspace.jail(space);
  return ledger.locked(space, async () => {
    await rewriteHistory(historyOf(home, space), contents.scrub, (line) => contents.phrase.redact(line));
    for await (const { path, before, left } of findInFiles(jail, contents)) {
      if (before) workspace.write(space, path, left && { ...before, bytes: left });
      else jail.inFolder(dirname(path), (folder) => removeNow(join(folder, basename(path))));
    }
    await scrubRows(store, space, contents);
    await removeCopies(home, space);
  });
}

export function eraseSpace(
  { store, ledger, workspace }: Parts,
  space: string,
  confirmedAt: number,
): Promise<void> {
  const { home } = workspace;
  return ledger.locked(space, async () => {
    await eraseRows(store, space, confirmedAt);
    for (const folder of [historyOf(home, space), join(home.spaces, space)]) await remove(folder);
    await removeCopies(home, space);
  });
}

/** What Mull can do without, or builds again. */
async function removeCopies(home: Home, space: string): Promise<void> {
  dropIndex(home, space);
  // Each of several machines stages in a folder of its own, below the home's.
  const { staging } = homeAt(home.root);
  const isStaging = (folder: string): boolean => /^nodes(\/[^/]+)?$/.test(folder);
  for await (const [path, stats] of entriesBelow(staging, isStaging)) {
    const name = basename(path);
    // A shell's or an installer's scratch names no space, but one from before this process is a crash's.
    const isAbandoned =
      dirname(join(staging, path)) === home.staging &&
      /^(shell|\.skill)-/.test(name) &&
      stats.mtimeMs < performance.timeOrigin;
    const isOwn = !isStaging(path) && name.startsWith(space) && /^(\.\d+)?$/.test(name.slice(space.length));
    if (isAbandoned || isOwn) await remove(join(staging, path));
  }
}

function remove(location: string): Promise<void> {
  return rm(location, { recursive: true, force: true, maxRetries: 3 });
}

function removeNow(location: string): void {
  rmSync(location, { recursive: true, force: true });
}
