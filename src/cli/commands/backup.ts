import { existsSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { MB } from "../../base/bytes.ts";
import { UserError } from "../../base/errors.ts";
import { findHome } from "../../base/home.ts";
import { timeForName } from "../../operating/backup/contents.ts";
import { createBackup } from "../../operating/backup/create.ts";
import { restoreBackup } from "../../operating/backup/restore.ts";
import { plural } from "../../text/strings.ts";
import { type Output, show } from "../output.ts";
import { databaseSettings, withDefaults } from "../with-home.ts";

export async function backup(place: string | undefined, options: Output): Promise<void> {
  const home = findHome();
  // A nightly job with the wrong home must not go on saving an empty one.
  if (!existsSync(home.spaces)) throw new UserError(`Mull has never run on ${home.root}. Check MULL_HOME.`);
  const path = resolve(place ?? ".");
  const isFolder = place?.endsWith("/") || statSync(path, { throwIfNoEntry: false })?.isDirectory();
  const file = isFolder ? join(path, `mull-${timeForName()}.tar.gz`) : path;
  const { spaces, bytes } = await withDefaults(home, (core) => createBackup(core, file));
  const size = `${(bytes / MB).toFixed(1)} MB`;
  show(
    options,
    { file, spaces, bytes },
    `Saved ${plural(spaces, "space")} as ${file} (${size}). It holds your keys, so keep it private.`,
  );
}

export async function restore(file: string, options: Output & { force?: boolean }): Promise<void> {
  const home = findHome();
  const url = databaseSettings(home).MULL_DATABASE_URL;
  const restored = await restoreBackup(home, resolve(file), { ...options, url });
  show(
    options,
    { home: home.root, ...restored },
    `Restored ${plural(restored.spaces, "space")} into ${home.root}, as of ${restored.createdAt}.`,
    url ? "Its rows are in PostgreSQL." : "It runs on SQLite, since MULL_DATABASE_URL was not set.",
    "Keys and access that were revoked since then are back, and so is text that was forgotten.",
    ...(restored.replaced
      ? [`What it held before is in ${restored.replaced}. Delete that when all is well.`]
      : []),
  );
}
