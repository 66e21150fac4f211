import { extname } from "node:path";
import type { Workspace } from "../workspace/workspace.ts";

/** Short enough for any file system at four bytes a character. */
const LONGEST_STEM = 55;

/** A name that is one plain path segment, neither hidden nor like a command's option. */
export function safeName(name: string): string {
  const plain = (name.normalize("NFC").split(/[/\\]/).at(-1) ?? "").replace(/[^\p{L}\p{M}\p{N}._-]+/gu, "_");
  const extension = /^\.[a-z\d]{1,10}$/i.test(extname(plain)) ? extname(plain) : "";
  const stem = plain.slice(0, plain.length - extension.length).replace(/^[._-]+|[._]+$/g, "");
  return ([...stem].slice(0, LONGEST_STEM).join("") || "file") + extension;
}

/** Resolves with its path. The same content under the same name is saved once, so a restart may repeat this. */
export async function saveUpload(
  workspace: Workspace,
  space: string,
  name: string,
  bytes: Buffer,
): Promise<string> {
  const jail = workspace.jail(space);
  const safe = safeName(name);
  const extension = extname(safe);
  const after = { bytes, executable: false };
  for (let copy = 1; ; copy++) {
    const path = `files/${safe.slice(0, safe.length - extension.length)}${copy > 1 ? `-${copy}` : ""}${extension}`;
    if (!jail.kind(path))
      await workspace.assertRoom(space, [{ path, before: undefined, after }], { isByPerson: true });
    // Asked again, because another chat of this space may have taken the name meanwhile.
    const kind = jail.kind(path);
    if (!kind) workspace.write(space, path, after);
    else if (kind !== "file" || jail.stat(path)?.size !== bytes.length) continue;
    else if (!jail.read(path)?.bytes.equals(bytes)) continue;
    return path;
  }
}
