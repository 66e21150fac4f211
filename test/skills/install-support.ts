import { join } from "node:path";
import { zipSync } from "fflate";
import { putFile } from "../support/bot.ts";
import { newFolder } from "../support/mull.ts";

export function folderWith(files: Record<string, string | Buffer>) {
  const folder = newFolder();
  for (const [path, content] of Object.entries(files)) putFile(join(folder, path), content);
  return folder;
}

/** A pair is a file's content and its Unix mode. */
export function zip(files: Record<string, string | [string, number]>) {
  const entries = Object.entries(files).map(([path, file]) => {
    const [text, mode] = typeof file === "string" ? [file, 0o100644] : file;
    return [path, [Buffer.from(text), { os: 3, attrs: (mode << 16) >>> 0 }]];
  });
  return Buffer.from(zipSync(Object.fromEntries(entries)));
}
