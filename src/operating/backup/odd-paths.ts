import { isUtf8 } from "node:buffer";
import { mkdirSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { ignoringCodes, UserError } from "../../base/errors.ts";
import { HeldFolder } from "../../workspace/tree.ts";

// A path that tar or the system might refuse would make a whole archive fail. So such a file lies in the archive
// under a plain name, and the manifest says where it belongs. Raw paths have one character for each byte.

export const ODD_FILES = "mull-odd-paths";

export const oddEntrySchema = z.object({
  rawPath: z.string(),
  /** Its name in `ODD_FILES`. */
  file: z.hex().optional(),
  /** For a link. */
  rawTarget: z.string().optional(),
});

export type OddEntry = z.output<typeof oddEntrySchema>;

/** With the folder in which it is unpacked, it must stay below the 1,024 bytes that macOS takes. */
const MOST_PATH_BYTES = 700;

export function isOddPath(rawPath: string): boolean {
  const bytes = Buffer.from(rawPath, "latin1");
  return bytes.length > MOST_PATH_BYTES || !isUtf8(bytes) || /[\p{Cc}\\]/u.test(bytes.toString());
}

/** No step follows a link, so nothing can land outside the folder. */
export function putOddEntriesInPlace(root: string, entries: OddEntry[]): void {
  for (const { rawPath, file, rawTarget = "" } of entries) {
    const names = rawPath.split("/");
    if (/[\u0100-\uffff]/.test(rawPath) || names.some((name) => /^\.{0,2}$/.test(name)))
      throw new UserError(`${JSON.stringify(rawPath)} lies outside it.`);
    const last = names.pop() ?? "";
    using held = new DisposableStack();
    let folder = held.use(new HeldFolder(root));
    for (const name of names) {
      ignoringCodes(["EEXIST"], () => mkdirSync(folder.locate(name)));
      folder = held.use(new HeldFolder(folder.locate(name)));
    }
    if (file) renameSync(join(root, ODD_FILES, file), folder.locate(last));
    else symlinkSync(Buffer.from(rawTarget, "latin1"), folder.locate(last));
  }
  rmSync(join(root, ODD_FILES), { recursive: true, force: true });
}
