import { constants } from "node:fs";
import { buffer } from "node:stream/consumers";
import { type Entry, fromBufferPromise, getFileNameLowLevel } from "yauzl";
import { messageOf, UserError } from "../../base/errors.ts";
import { MOST_OUTSIDE_FILES, type OutsideFile } from "../../changes/bring-in.ts";
import { plural } from "../../text/strings.ts";
import type { FileVersion } from "../../workspace/file.ts";

const UNIX = 3;
const UTF8_NAME = 0x800;

/** Unpacks nothing until a file is read, and then yauzl stops at the size that the zip declared. */
export async function filesInZip(bytes: Buffer): Promise<OutsideFile[]> {
  const files: OutsideFile[] = [];
  try {
    // Names are checked later, so that a zip which holds no skill is not judged at all.
    const zip = await fromBufferPromise(bytes, { decodeStrings: false });
    if (zip.entryCount > MOST_OUTSIDE_FILES)
      throw new Error(`more than ${plural(MOST_OUTSIDE_FILES, "file")}`);
    for await (const entry of zip.eachEntry()) {
      const path = nameOf(entry);
      const mode = entry.externalFileAttributes >>> 16;
      const read = async (): Promise<FileVersion> => {
        try {
          if (entry.isEncrypted()) throw new Error("it has a password");
          const bytes = await buffer(await zip.openReadStreamPromise(entry));
          return { bytes, executable: (mode & constants.S_IXUSR) !== 0 };
        } catch (error) {
          throw new UserError(`${path} cannot be unpacked (${messageOf(error)}).`);
        }
      };
      const isPlain = [0, constants.S_IFREG].includes(mode & constants.S_IFMT);
      if (!path.endsWith("/")) files.push({ path, size: entry.uncompressedSize, isPlain, read });
    }
  } catch (error) {
    throw new UserError(`That zip cannot be read (${messageOf(error)}).`);
  }
  return files;
}

/** Zips made on macOS and Linux often have UTF-8 names without saying so. */
function nameOf({ generalPurposeBitFlag, versionMadeBy, fileNameRaw, extraFields }: Entry): string {
  const flags = generalPurposeBitFlag | (versionMadeBy >> 8 === UNIX ? UTF8_NAME : 0);
  return getFileNameLowLevel(flags, fileNameRaw, extraFields, false);
}

export async function zipOf(folder: string, files: Map<string, FileVersion>): Promise<Uint8Array> {
  const { zipSync } = await import("fflate");
  const entries = [...files].map(([path, { bytes, executable }]) => {
    const mode = constants.S_IFREG | (executable ? 0o755 : 0o644);
    return [`${folder}/${path}`, [bytes, { os: UNIX, attrs: (mode << 16) >>> 0 }]];
  });
  return zipSync(Object.fromEntries(entries));
}
