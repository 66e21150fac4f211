import { hasCode } from "../../base/errors.ts";
import { entriesBelow } from "../disk.ts";
import { isInside } from "../paths.ts";

export interface Usage {
  bytes: number;
  /** The part that lies in `files/`. */
  workingBytes: number;
  /** The users who own something in `files/`. */
  owners: Set<number>;
}

/** What an empty file or a folder counts as, so that their number is bounded too. */
const SMALLEST_ENTRY = 512;

/** A space that cannot be measured, because a script locked a folder or nested it too deeply, counts as full. */
export async function usageOf(space: string): Promise<Usage> {
  const usage: Usage = { bytes: 0, workingBytes: 0, owners: new Set() };
  try {
    for await (const [path, { size, uid }] of entriesBelow(space)) {
      usage.bytes += Math.max(size, SMALLEST_ENTRY);
      if (!isInside(path, "files")) continue;
      usage.workingBytes += Math.max(size, SMALLEST_ENTRY);
      usage.owners.add(uid);
    }
  } catch (error) {
    if (!hasCode(error, "EACCES", "ENAMETOOLONG", "ENOTDIR", "ELOOP")) throw error;
    usage.bytes = usage.workingBytes = Number.POSITIVE_INFINITY;
  }
  return usage;
}
