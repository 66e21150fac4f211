import { isUtf8 } from "node:buffer";
import {
  constants,
  createWriteStream,
  lstatSync,
  mkdirSync,
  readlinkSync,
  realpathSync,
  rmSync,
  statSync,
  utimesSync,
} from "node:fs";
import { open } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { pipeline } from "node:stream/promises";
import { MB } from "../../base/bytes.ts";
import { hasCode, ignoringCodes } from "../../base/errors.ts";
import { newId } from "../../base/id.ts";
import { isInside } from "../../workspace/paths.ts";
import { GONE, type TreeEntry, treeOf, UNREADABLE } from "../../workspace/tree.ts";
import { isOddPath, ODD_FILES, type OddEntry } from "./odd-paths.ts";

/** The manifest lists each odd path whole, and one folder must not swell it beyond what a restore can read. */
const MOST_ODD_PATH_BYTES = 5 * MB;

/** Copies parts of a home that is in use into a folder of the same layout. All keys are paths in the home. */
export class HomeCopy {
  /** Links are noted, and never followed. */
  readonly links = new Map<string, string>();
  readonly odd = new Map<string, OddEntry>();
  readonly unreadable = new Set<string>();
  private readonly from: string;
  private readonly to: string;

  constructor(from: string, to: string) {
    this.from = from;
    this.to = to;
  }

  /** `location` itself may be a link of the operator's. `wanted` is asked about what lies below it. */
  async add(location: string, wanted: (entry: TreeEntry) => boolean = () => true): Promise<void> {
    const name = relative(this.from, location);
    const stats = ignoringCodes([...GONE, ...UNREADABLE], () => statSync(location));
    // Such as a link to a volume that is not mounted.
    if (!stats && lstatSync(location, { throwIfNoEntry: false })) this.unreadable.add(name);
    if (stats?.isFile()) await this.copyFile(name, realpathSync(location), name);
    if (!stats?.isDirectory()) return;
    mkdirSync(join(this.to, name), { recursive: true });
    const onUnreadable = (path: string): void => void this.unreadable.add(`${join(name, path)}/`);
    let room = MOST_ODD_PATH_BYTES;
    for await (const entry of treeOf(location, { enters: wanted, onUnreadable })) {
      if (!wanted(entry)) continue;
      const path = join(name, entry.path);
      const rawPath = `${Buffer.from(name).toString("latin1")}/${entry.rawPath}`;
      const isOdd = isOddPath(rawPath);
      if (entry.stats.isDirectory()) {
        if (!isOdd) mkdirSync(join(this.to, path), { recursive: true });
        continue;
      }
      if (isOdd) room -= rawPath.length;
      if (isOdd && room < 0) this.unreadable.add(path);
      else if (entry.stats.isSymbolicLink()) this.addLink(path, rawPath, entry.location);
      else if (entry.stats.isFile()) {
        const file = isOdd ? newId() : undefined;
        const isCopied = await this.copyFile(path, entry.location, file ? join(ODD_FILES, file) : path);
        if (file && isCopied) this.odd.set(rawPath, { rawPath, file });
      }
    }
  }

  remove(location: string): void {
    const name = relative(this.from, location);
    rmSync(join(this.to, name), { recursive: true, force: true });
    for (const [path, { file }] of this.odd)
      if (file && isInside(path, name)) rmSync(join(this.to, ODD_FILES, file));
    for (const noted of [this.links, this.odd, this.unreadable])
      for (const path of noted.keys()) if (isInside(path, name)) noted.delete(path);
  }

  private addLink(path: string, rawPath: string, location: Buffer): void {
    const target = ignoringCodes([...GONE, "EINVAL"], () => readlinkSync(location, "buffer"));
    if (!target) return;
    if (isUtf8(target) && !isOddPath(rawPath)) this.links.set(path, target.toString());
    else this.odd.set(rawPath, { rawPath, rawTarget: target.toString("latin1") });
  }

  private async copyFile(path: string, source: string | Buffer, name: string): Promise<boolean> {
    const flags = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;
    await using file = await open(source, flags).catch((error: unknown) => {
      if (hasCode(error, ...UNREADABLE)) this.unreadable.add(path);
      // A script may have removed or replaced it meanwhile.
      else if (!hasCode(error, ...GONE, "ENXIO")) throw error;
      return undefined;
    });
    const stats = await file?.stat();
    if (!file || !stats?.isFile()) return false;
    const target = join(this.to, name);
    mkdirSync(dirname(target), { recursive: true });
    await pipeline(
      file.createReadStream(),
      createWriteStream(target, { mode: (stats.mode & 0o777) | 0o600 }),
    );
    utimesSync(target, stats.atime, stats.mtime);
    return true;
  }
}
