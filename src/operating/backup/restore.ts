import {
  existsSync,
  mkdtempDisposableSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmdirSync,
  rmSync,
  statSync,
  symlinkSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { extractSync } from "tar";
import { messageOf, UserError } from "../../base/errors.ts";
import { type Home, homeAt } from "../../base/home.ts";
import { readEnvFile } from "../../base/settings.ts";
import { skipBacklogs } from "../../chat/bookmarks.ts";
import { openSqliteStore } from "../../store/sqlite.ts";
import { updateEnvFile } from "../env-file.ts";
import { whileStopped } from "../stopped.ts";
import {
  inventoryOf,
  MANIFEST,
  type Manifest,
  manifestSchema,
  staysWithHost,
  timeForName,
} from "./contents.ts";
import { checkDatabase } from "./sqlite.ts";

export interface Restored extends Pick<Manifest, "createdAt" | "spaces"> {
  /** Where what the home held before now lies. */
  replaced: string | null;
  database: "sqlite" | "postgres";
}

interface Options {
  force?: boolean;
  /** Of the home's PostgreSQL database, if it has one. */
  url?: string;
}

/** Touches nothing in the home until the whole archive is unpacked and verified, and deletes nothing of it. */
export async function restoreBackup(home: Home, file: string, options: Options = {}): Promise<Restored> {
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) throw new UserError(`There is no file ${file}.`);
  return whileStopped(home, () => restore(home, file, options));
}

async function restore(home: Home, file: string, { force, url }: Options): Promise<Restored> {
  // Inside the home, which may be a mounted volume, so that its parts move by renaming.
  using scratch = mkdtempDisposableSync(join(home.root, ".mull-restore-"));
  const unpacked = homeAt(scratch.path);
  const postgres = url ? { url, ...(await import("../postgres/load.ts")) } : undefined;
  const hasRows = await postgres?.holdsData(postgres.url);
  const present = readdirSync(home.root).filter(
    (name) => !staysWithHost(name) && join(home.root, name) !== file,
  );
  if (present.length > 0 && !force)
    throw new UserError(
      `${home.root} is not empty. Add --force to set its contents aside, or set MULL_HOME to another folder.`,
    );
  if (hasRows && !force)
    throw new UserError(
      "The database is not empty. Add --force to set its rows aside, or set MULL_DATABASE_URL to another.",
    );
  const { createdAt, spaces } = await unpack(file, unpacked.root).catch((error: unknown) => {
    throw new UserError(`${file} cannot be restored, and nothing was changed. ${messageOf(error)}`);
  });
  keepDatabaseSetting(home, unpacked);

  const aside =
    present.length > 0 || hasRows ? mkdtempSync(join(home.root, `replaced-${timeForName()}-`)) : "";
  const restored = readdirSync(unpacked.root).filter(
    (name) => !(postgres && name.startsWith(basename(unpacked.database))),
  );
  const moved: Move[] = [];
  const moveIn = (): void => {
    for (const [from, to] of [
      ...present.map((name): Move => [join(home.root, name), join(aside, name)]),
      ...restored.map((name): Move => [join(unpacked.root, name), join(home.root, name)]),
    ]) {
      renameSync(from, to);
      moved.push([from, to]);
    }
  };
  const keepOldIn = hasRows ? join(aside, "postgres.db") : undefined;
  try {
    if (postgres) await postgres.load(unpacked.database, postgres.url, { keepOldIn, beforeCommit: moveIn });
    else moveIn();
  } catch (error) {
    for (const [from, to] of moved.reverse()) renameSync(to, from);
    // Saved rows stay: when the line breaks during a commit, there is no telling whether it went through.
    if (aside && readdirSync(aside).length === 0) rmdirSync(aside);
    throw new UserError(`Nothing was restored (${messageOf(error)}).`);
  }
  return { createdAt, spaces, replaced: aside || null, database: postgres ? "postgres" : "sqlite" };
}

/** The database that the archive names may be in use, and holds later rows than the archive's files. */
function keepDatabaseSetting(home: Home, unpacked: Home): void {
  const { MULL_DATABASE_URL } = readEnvFile(home);
  if (MULL_DATABASE_URL !== readEnvFile(unpacked).MULL_DATABASE_URL)
    updateEnvFile(unpacked.envFile, { MULL_DATABASE_URL });
}

async function unpack(file: string, folder: string): Promise<Manifest> {
  // Synchronously, so that nothing is still being written when a failure is cleared away.
  extractSync({
    ...{ file, cwd: folder, strict: true, preserveOwner: false },
    filter: (_, entry) => "type" in entry && ["File", "Directory"].includes(entry.type),
  });
  if (!existsSync(join(folder, MANIFEST))) throw new UserError("It is not a whole backup of Mull.");
  const manifest = manifestSchema.safeParse(JSON.parse(readFileSync(join(folder, MANIFEST), "utf8"))).data;
  if (!manifest) throw new UserError("It is damaged, or a newer Mull made it.");
  rmSync(join(folder, MANIFEST));

  const [found, listed] = [new Map(await inventoryOf(folder)), new Map(manifest.entries)];
  const wrong = [...listed.keys(), ...found.keys()].find((path) => found.get(path) !== listed.get(path));
  if (wrong) throw new UserError(`${JSON.stringify(wrong)} is not as it was saved.`);
  await checkDatabase(homeAt(folder).database);
  const store = await openSqliteStore(homeAt(folder));
  await store.write(({ db }) => skipBacklogs(db)).finally(() => store.close());
  for (const [path, target] of manifest.links) {
    // Only a real folder of the archive's is in the inventory, so no link is made through another.
    if (found.get(dirname(path)) !== "")
      throw new UserError(`The link ${JSON.stringify(path)} lies outside it.`);
    symlinkSync(target, join(folder, dirname(path), basename(path)));
  }
  return manifest;
}

type Move = [from: string, to: string];
