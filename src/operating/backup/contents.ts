import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { entriesBelow } from "../../workspace/disk.ts";

export const MANIFEST = "mull-backup.json";

/** The archive itself holds only files and folders, so that unpacking it cannot write through a link. */
export const manifestSchema = z.object({
  format: z.literal(1),
  createdAt: z.iso.datetime(),
  spaces: z.number(),
  /** Each path with its SHA-256, which is empty for a folder. */
  entries: z.array(z.tuple([z.string(), z.string()])),
  /** Each path with its target. */
  links: z.array(z.tuple([z.string(), z.string()])),
});

export type Manifest = z.output<typeof manifestSchema>;

/** Names at the top of a home that a backup leaves out, and a restore leaves in place. */
export function staysWithHost(name: string): boolean {
  return /^(locks|logs|lost\+found|replaced-.*|\.mull-(backup|restore|migrate)-.*|.*\.(tar\.gz|tgz))$/.test(
    name,
  );
}

export async function inventoryOf(folder: string): Promise<Manifest["entries"]> {
  const entries: Manifest["entries"] = [];
  for await (const [path, stats] of entriesBelow(folder))
    if (path !== MANIFEST)
      entries.push([path, stats.isDirectory() ? "" : await digestOf(join(folder, path))]);
  return entries;
}

async function digestOf(file: string): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of createReadStream(file)) hash.update(chunk);
  return hash.digest("hex");
}

/** Such as `2027-01-10T180000Z`. */
export function timeForName(): string {
  return new Date().toISOString().replace(/:|\.\d+/g, "");
}
