import { chmodSync, lstatSync, readdirSync, type Stats } from "node:fs";
import { setImmediate as nextTurn } from "node:timers/promises";
import { ignoringCodes } from "../../base/errors.ts";
import { isInside } from "../paths.ts";

/** A file, link or folder in `files/`. */
export interface Entry {
  /** One character for each byte, since a name need not be UTF-8. */
  path: string;
  /** Stays the same when it is moved. */
  identity: string;
  /** A `deep` folder is nested too far to be looked into. */
  kind: "file" | "folder" | "deep";
  size: number;
  /** What it counts as. */
  bytes: number;
  changedAt: number;
}

export interface Usage {
  bytes: number;
  /** The part that lies in `files/`. */
  workingBytes: number;
  /** The users who own something in `files/`. */
  owners: Set<number>;
  /** Each folder comes before what it holds. */
  entries: Entry[];
}

/** What a folder, an empty file or a second name counts as, so that their number is bounded too. */
const SMALLEST_ENTRY = 4096;
/** Leaves room for one more name within the system's limit on a path. */
const LONGEST_PATH = (process.platform === "linux" ? 4096 : 1024) - 260;
const ENTRIES_PER_TURN = 200;
const OUT_OF_REACH = ["ENOENT", "ENOTDIR", "ELOOP", "EACCES", "EPERM", "EROFS"];

export function locationOf(folder: string, path: string): Buffer {
  return Buffer.concat([Buffer.from(`${folder}/`), Buffer.from(path, "latin1")]);
}

/** Lets other work run in between, since a space can hold a quarter of a million entries. */
export async function* inTurns<Item>(items: Item[]): AsyncGenerator<Item> {
  for (const [index, item] of items.entries()) {
    if (index % ENTRIES_PER_TURN === 0) await nextTurn();
    yield item;
  }
}

export async function usageOf(space: string): Promise<Usage> {
  const usage: Usage = { bytes: 0, workingBytes: 0, owners: new Set(), entries: [] };
  const linked = new Set<string>();
  const folders = [""];
  let seen = 0;
  for (const folder of folders) {
    const names = ignoringCodes(OUT_OF_REACH, () => readdirSync(locationOf(space, folder), "latin1"));
    for (const name of names ?? []) {
      if (++seen % ENTRIES_PER_TURN === 0) await nextTurn();
      const path = folder + name;
      const location = locationOf(space, path);
      const stats = ignoringCodes(OUT_OF_REACH, () => lstatSync(location));
      if (!stats) continue;
      const identity = `${stats.dev}:${stats.ino}:${stats.birthtimeMs}`;
      const kind = !stats.isDirectory() ? "file" : location.length > LONGEST_PATH ? "deep" : "folder";
      // A sparse file counts in full, because a backup or a copy fills it in.
      const taken = kind === "file" && !linked.has(identity) ? Math.max(stats.size, stats.blocks * 512) : 0;
      const bytes = Math.max(taken, SMALLEST_ENTRY);
      if (kind === "file" && stats.nlink > 1) linked.add(identity);
      if (kind === "folder") folders.push(`${path}/`);
      usage.bytes += bytes;
      if (!isInside(path, "files")) continue;
      if (kind === "folder") unlock(location, stats);
      usage.workingBytes += bytes;
      usage.owners.add(stats.uid);
      usage.entries.push({ path, identity, kind, size: stats.size, bytes, changedAt: stats.ctimeMs });
    }
  }
  return usage;
}

/** A folder that a command has closed to its own user would hide what it holds. */
function unlock(location: Buffer, { mode }: Stats): void {
  if ((mode & 0o500) !== 0o500 && process.getuid?.() !== 0)
    ignoringCodes(OUT_OF_REACH, () => chmodSync(location, mode | 0o500));
}
