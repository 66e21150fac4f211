import * as fs from "node:fs";
import { open, rmdir, unlink } from "node:fs/promises";
import { posix } from "node:path";
import { hasCode } from "../../base/errors.ts";
import { isInside } from "../paths.ts";
import type { TakenBack } from "./job.ts";
import { type Entry, inTurns, locationOf, type Usage, usageOf } from "./usage.ts";

/** Something that is new in `files/`, or that has grown from `oldSize`. */
interface Addition extends Entry {
  oldSize?: number;
}

/** A killed process may finish one more write. */
const ROUNDS = 3;
/** Growth below this share of the limit is taken for an edit, which cutting the file would spoil. */
const EDIT_SHARE = 0.01;
const CANNOT = ["ENOENT", "ENOTEMPTY", "ENOTDIR", "EISDIR", "ELOOP", "EACCES", "EPERM", "ENAMETOOLONG"];

const weightOf = (additions: Addition[]): number => additions.reduce((sum, { bytes }) => sum + bytes, 0);

/** Holds a space to its limit during one command. */
export class Quota {
  /** A space that was too full already may still be tidied. */
  private readonly limit: number;
  readonly before: Usage;
  private readonly space: string;

  constructor(space: string, before: Usage, quotaBytes: number) {
    this.space = space;
    this.before = before;
    this.limit = Math.max(quotaBytes, before.bytes);
  }

  /** Not just the room that is left, which would cut short the rewriting of a large file. Reaching it exceeds the limit. */
  get largestFile(): number {
    return Math.ceil(this.limit * (1 + 2 * EDIT_SHARE));
  }

  /** While the command runs. An edit may briefly need room for a second copy. */
  async isExceeded(): Promise<boolean> {
    return (await this.excessIn(await usageOf(this.space))) > this.limit * EDIT_SHARE;
  }

  /**
   * Takes back the bulk of what was added, until the space fits. Not all of it, since an upload may have come
   * meanwhile, and a new file may be the only copy of an old one. Undefined if the space was within its limit.
   */
  async restore(wasInterrupted: boolean): Promise<TakenBack | undefined> {
    let taken: TakenBack | undefined;
    for (let round = 0; round < ROUNDS; round++) {
      const usage = await usageOf(this.space);
      let excess = await this.excessIn(usage);
      if (excess <= 0) break;
      taken ??= { removed: [], cut: [] };
      const additions = await this.additionsIn(usage);
      for (const batch of await batchesOf(additions, wasInterrupted)) {
        if (excess > 0) excess -= await this.takeBack(batch, taken);
      }
      const folders = additions.filter(({ kind }) => kind === "folder");
      await this.takeBack(folders, taken);
    }
    return taken;
  }

  private async excessIn(usage: Usage): Promise<number> {
    const isDeep = ({ kind }: Entry): boolean => kind === "deep";
    // What cannot be measured counts as too much.
    const unmeasured = usage.entries.some(isDeep) ? (await this.additionsIn(usage)).filter(isDeep) : [];
    return unmeasured.length > 0 ? weightOf(unmeasured) : usage.bytes - this.limit;
  }

  private async additionsIn({ entries }: Usage): Promise<Addition[]> {
    const known = new Map<string, Entry>();
    for await (const entry of inTurns(this.before.entries))
      known.set(entry.path, entry).set(entry.identity, entry);
    const [added, grown]: [Addition[], Addition[]] = [[], []];
    for await (const entry of inTurns(entries)) {
      const old = known.get(entry.identity) ?? known.get(entry.path);
      if (!old) added.push(entry.kind === "deep" ? { ...entry, bytes: this.limit } : entry);
      else if (entry.bytes > old.bytes && entry.size >= old.size)
        grown.push({ ...entry, bytes: entry.bytes - old.bytes, oldSize: old.size });
    }
    return weightOf(grown) > this.limit * EDIT_SHARE ? added.concat(grown) : added;
  }

  /** Resolves with the bytes that it freed. A folder goes only if it is empty. */
  private async takeBack(additions: Addition[], { removed, cut }: TakenBack): Promise<number> {
    const files = fs.realpathSync(`${this.space}/files`);
    let freed = 0;
    for (const addition of additions.toReversed()) {
      const isUndone = await undo(this.space, files, addition).catch((error: unknown) => {
        if (!hasCode(error, ...CANNOT)) throw error;
      });
      if (!isUndone) continue;
      freed += addition.bytes;
      (addition.oldSize === undefined ? removed : cut).push(Buffer.from(addition.path, "latin1").toString());
    }
    return freed;
  }
}

/**
 * Additions of about one size in one place, which is what a flood looks like, with the heaviest batch first.
 * Before even that comes what an interrupted command was writing, which is only half there.
 */
async function batchesOf(additions: Addition[], wasInterrupted: boolean): Promise<Addition[][]> {
  const places = new Map<string, string>();
  const batches = new Map<string, Addition[]>();
  let latest: { at: number; batch?: Addition[] } = { at: 0 };
  for await (const addition of inTurns(additions)) {
    const { path, kind, bytes, oldSize, changedAt } = addition;
    const folder = posix.dirname(path);
    // A new folder is one place with all that is below it.
    const place = places.get(folder) ?? (kind === "folder" ? path : folder);
    if (kind === "folder") places.set(path, place);
    const batch = batches.getOrInsert(
      `${oldSize === undefined} ${Math.floor(Math.log2(bytes))} ${place}`,
      [],
    );
    batch.push(addition);
    if (wasInterrupted && changedAt >= latest.at) latest = { at: changedAt, batch };
  }
  return [...batches.values()]
    .map((batch) => ({ batch, weight: batch === latest.batch ? Number.MAX_VALUE : weightOf(batch) }))
    .sort((one, other) => other.weight - one.weight)
    .map(({ batch }) => batch);
}

/** Another command may swap a folder for a link at any moment, so the folder is held open and then checked. */
async function undo(space: string, files: string, { path, kind, oldSize }: Addition): Promise<boolean> {
  const named = locationOf(space, posix.dirname(path));
  const folder = fs.openSync(named, fs.constants.O_DIRECTORY);
  try {
    // Only on Linux does a shell run that can make links.
    const held = process.platform === "linux" ? `/proc/self/fd/${folder}` : named.toString();
    if (!isInside(fs.realpathSync.native(held), files)) return false;
    const location = locationOf(held, posix.basename(path));
    const { mode } = fs.fstatSync(folder);
    if (!(mode & 0o200)) fs.fchmodSync(folder, mode | 0o200);
    if (oldSize !== undefined) await truncate(location, oldSize);
    else if (kind === "deep") fs.rmSync(location, { recursive: true });
    else if (kind === "folder") await rmdir(location);
    else await unlink(location);
    return true;
  } finally {
    fs.closeSync(folder);
  }
}

async function truncate(location: Buffer, size: number): Promise<void> {
  const { O_WRONLY, O_NOFOLLOW, O_NONBLOCK } = fs.constants;
  await using file = await open(location, O_WRONLY | O_NOFOLLOW | O_NONBLOCK);
  await file.truncate(size);
}
