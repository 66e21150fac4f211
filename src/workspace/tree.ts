import { isUtf8 } from "node:buffer";
import {
  chmodSync,
  closeSync,
  constants,
  lstatSync,
  openSync,
  readdirSync,
  rmdirSync,
  type Stats,
  unlinkSync,
} from "node:fs";
import { setImmediate as nextTurn } from "node:timers/promises";
import { hasCode, ignoringCodes } from "../base/errors.ts";

// A script can make names that are not UTF-8 and paths longer than the system takes, and can swap a folder for a
// link at any moment. So names are bytes here, and each folder is opened through the one above it and held.

export interface TreeEntry {
  /** Below the root. A name that is not UTF-8 is read as Windows-1252. */
  path: string;
  /** The same path as it is on the disk, with one character for each byte. */
  rawPath: string;
  stats: Stats;
  /** What to open, until the walk goes on. Do not follow a link there. */
  location: Buffer;
}

interface Options {
  enters?(folder: TreeEntry): boolean;
  /** Hears of each folder that is locked or lies too deep. The root is "". */
  onUnreadable(path: string, error: unknown): void;
}

const ENTRIES_PER_TURN = 200;
/** Each level holds a descriptor. */
const MOST_DEPTH = 2000;
export const GONE = ["ENOENT", "ENOTDIR", "ELOOP"];
export const UNREADABLE = ["EACCES", "EPERM", "EIO", "ENAMETOOLONG", "EMFILE"];

/** An open folder, which stays that very folder. Only Linux can name a path by one, and only there do scripts run. */
export class HeldFolder {
  readonly location: Buffer;
  private readonly descriptor: number;

  /** A string is a path of Mull's own, which the operator may have made a link. */
  constructor(location: string | Buffer) {
    const follow = typeof location === "string" ? 0 : constants.O_NOFOLLOW;
    this.descriptor = openSync(location, constants.O_DIRECTORY | follow);
    this.location = Buffer.from(process.platform === "linux" ? `/proc/self/fd/${this.descriptor}` : location);
  }

  locate(rawName: string): Buffer {
    return Buffer.concat([this.location, Buffer.from(`/${rawName}`, "latin1")]);
  }

  [Symbol.dispose](): void {
    closeSync(this.descriptor);
  }
}

/** Everything below a folder, with each folder after what it holds. Links are not followed. */
export async function* treeOf(root: string, { enters, onUnreadable }: Options): AsyncGenerator<TreeEntry> {
  const levels: { held: HeldFolder; names: string[]; entry?: TreeEntry }[] = [];
  const enter = (entry?: TreeEntry): boolean => {
    let held: HeldFolder | undefined;
    try {
      if (levels.length > MOST_DEPTH) throw Object.assign(new Error("Too deep"), { code: "ENAMETOOLONG" });
      held = new HeldFolder(entry?.location ?? root);
      // Every landing walks its space, and a trip to the thread pool costs more than reading a folder.
      // The dot fails for a folder that can be listed but not entered.
      levels.push({ held, names: readdirSync(held.locate("."), "latin1").reverse(), entry });
      return true;
    } catch (error) {
      held?.[Symbol.dispose]();
      if (hasCode(error, ...UNREADABLE)) onUnreadable(entry?.path ?? "", error);
      else if (!hasCode(error, ...GONE)) throw error;
      return false;
    }
  };
  try {
    enter();
    for (let seen = 1, level = levels.at(-1); level; seen++, level = levels.at(-1)) {
      if (seen % ENTRIES_PER_TURN === 0) await nextTurn();
      const { held, names, entry: above } = level;
      const name = names.pop();
      if (name === undefined) {
        levels.pop()?.held[Symbol.dispose]();
        if (above) yield above;
        continue;
      }
      const location = held.locate(name);
      const stats = lstatSync(location, { throwIfNoEntry: false });
      if (!stats) continue;
      const path = (above ? `${above.path}/` : "") + readable(name);
      const entry = { path, rawPath: above ? `${above.rawPath}/${name}` : name, stats, location };
      if (!(stats.isDirectory() && (enters?.(entry) ?? true) && enter(entry))) yield entry;
    }
  } finally {
    for (const { held } of levels) held[Symbol.dispose]();
  }
}

function readable(rawName: string): string {
  const bytes = Buffer.from(rawName, "latin1");
  return isUtf8(bytes) ? bytes.toString() : new TextDecoder("windows-1252").decode(bytes);
}

/** Removes a file, a link or an empty folder. Returns false if it stays. */
export function removeEntry({ stats, location }: Pick<TreeEntry, "stats" | "location">): boolean {
  try {
    (stats.isDirectory() ? rmdirSync : unlinkSync)(location);
    return true;
  } catch (error) {
    if (!hasCode(error, "ENOENT", "ENOTEMPTY", "EROFS", "EBUSY", ...UNREADABLE)) throw error;
    return hasCode(error, "ENOENT");
  }
}

/** Removes all that a folder holds, locked folders too. Resolves with the paths that stay. */
export async function emptyFolder(root: string): Promise<string[]> {
  const left: string[] = [];
  const unlock = ({ stats, location }: TreeEntry): boolean => {
    if ((stats.mode & 0o700) !== 0o700) ignoringCodes(["EPERM", "EROFS"], () => chmodSync(location, 0o700));
    return true;
  };
  for await (const entry of treeOf(root, { enters: unlock, onUnreadable: (path) => left.push(path) }))
    if (!removeEntry(entry) && !entry.stats.isDirectory()) left.push(entry.path);
  return left;
}
