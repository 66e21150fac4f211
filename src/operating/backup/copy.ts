import {
  constants,
  createWriteStream,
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
import { hasCode } from "../../base/errors.ts";
import { entriesBelow } from "../../workspace/disk.ts";
import { isInside } from "../../workspace/paths.ts";

/** Copies parts of a home that is in use into a folder of the same layout. */
export class HomeCopy {
  /** Links are noted, by their path in the home, and never followed. */
  readonly links = new Map<string, string>();
  private readonly from: string;
  private readonly to: string;

  constructor(from: string, to: string) {
    this.from = from;
    this.to = to;
  }

  /** `location` itself may be a link of the operator's. `wanted` is asked about paths below it. */
  async add(location: string, wanted: (path: string) => boolean = () => true): Promise<void> {
    const stats = statSync(location, { throwIfNoEntry: false });
    if (!stats) return;
    const [source, name] = [realpathSync(location), relative(this.from, location)];
    if (!stats.isDirectory()) return stats.isFile() ? copyFile(source, join(this.to, name)) : undefined;
    mkdirSync(join(this.to, name), { recursive: true });
    for await (const [path, entry] of entriesBelow(source, wanted)) {
      if (!wanted(path)) continue;
      try {
        if (entry.isDirectory()) mkdirSync(join(this.to, name, path), { recursive: true });
        else if (entry.isFile()) await copyFile(join(source, path), join(this.to, name, path));
        else if (entry.isSymbolicLink()) this.links.set(join(name, path), readlinkSync(join(source, path)));
      } catch (error) {
        // A script has removed or replaced it meanwhile.
        if (!hasCode(error, "ENOENT", "ENOTDIR", "ELOOP", "EINVAL")) throw error;
      }
    }
  }

  remove(location: string): void {
    const name = relative(this.from, location);
    rmSync(join(this.to, name), { recursive: true, force: true });
    for (const path of this.links.keys()) if (isInside(path, name)) this.links.delete(path);
  }
}

async function copyFile(source: string, target: string): Promise<void> {
  await using file = await open(source, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  const stats = await file.stat();
  // A script may swap a folder above the file for a link, to have a file of the host's restored into its space.
  const opened = process.platform === "linux" ? readlinkSync(`/proc/self/fd/${file.fd}`) : source;
  if (!stats.isFile() || ![source, `${source} (deleted)`].includes(opened)) return;
  mkdirSync(dirname(target), { recursive: true });
  await pipeline(file.createReadStream(), createWriteStream(target, { mode: (stats.mode & 0o777) | 0o600 }));
  utimesSync(target, stats.atime, stats.mtime);
}
