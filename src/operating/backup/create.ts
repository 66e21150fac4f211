import {
  closeSync,
  existsSync,
  fsyncSync,
  mkdirSync,
  mkdtempDisposableSync,
  openSync,
  readdirSync,
  renameSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import type { CompiledQuery } from "kysely";
import { create } from "tar";
import { messageOf, UserError } from "../../base/errors.ts";
import { type Home, historyOf, homeAt } from "../../base/home.ts";
import type { Uses } from "../../chat/core.ts";
import { isInside } from "../../workspace/paths.ts";
import { inventoryOf, MANIFEST, type Manifest, staysWithHost } from "./contents.ts";
import { HomeCopy } from "./copy.ts";
import { type Snapshot, sqliteSnapshot } from "./sqlite.ts";

type Parts = Uses<"workspace" | "ledger" | "store" | "settings">;

/** Writes the home as one archive, also while a bot is using it. The file appears whole or not at all. */
export async function createBackup(parts: Parts, file: string): Promise<{ spaces: number; bytes: number }> {
  if (existsSync(file)) throw new UserError(`${file} exists already. Name another file.`);
  const { root } = parts.workspace.home;
  if (dirname(file) !== root && isInside(file, root))
    throw new UserError(`A backup cannot go into a folder that it copies. Name one outside ${root}.`);
  try {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    using scratch = mkdtempDisposableSync(join(dirname(file), ".mull-backup-"));
    const [folder, archive] = [join(scratch.path, "home"), join(scratch.path, "archive")];
    mkdirSync(folder);
    const { spaces, links } = await copyHome(parts, homeAt(folder));
    const entries = await inventoryOf(folder);
    const manifest: Manifest = { format: 1, createdAt: new Date().toISOString(), spaces, entries, links };
    writeFileSync(join(folder, MANIFEST), JSON.stringify(manifest));
    await create({ file: archive, cwd: folder, gzip: true, mode: 0o600, strict: true }, ["."]);
    const written = openSync(archive, "r+");
    fsyncSync(written);
    closeSync(written);
    renameSync(archive, file);
    return { spaces, bytes: statSync(file).size };
  } catch (error) {
    throw new UserError(`Could not write ${file} (${messageOf(error)}).`);
  }
}

async function copyHome(parts: Parts, target: Home): Promise<Pick<Manifest, "spaces" | "links">> {
  const { home } = parts.workspace;
  const copy = new HomeCopy(home.root, target.root);
  const { snapshot, spaces } = await copyLearnedFiles(parts, copy);
  await snapshot.saveAs(target.database).finally(() => snapshot.close());

  // No lock covers these. Coming last, they hold every attachment that the database names.
  for (const space of spaces) await copy.add(join(home.spaces, space), isWorkingFile);
  await copy.add(home.workspace, (path) => ![home.spaces, home.staging].includes(join(home.workspace, path)));
  mkdirSync(target.spaces, { recursive: true });
  const apart = [home.workspace, home.history, home.cache];
  for (const name of readdirSync(home.root)) {
    const path = join(home.root, name);
    if (!staysWithHost(name) && !apart.includes(path) && !path.startsWith(home.database))
      await copy.add(path);
  }
  return { spaces: spaces.length, links: [...copy.links] };
}

/**
 * Copies each space under its own lock, and then looks for a moment at which the database agrees with them all.
 * A space that has moved on is copied again and stays locked, so each round can only leave fewer that move.
 */
async function copyLearnedFiles(
  { workspace: { home }, ledger, store, settings }: Parts,
  copy: HomeCopy,
): Promise<{ snapshot: Snapshot; spaces: string[] }> {
  const landingsIn = (space: string): CompiledQuery =>
    store.db
      .selectFrom("changes")
      .innerJoin("landings", "landings.change", "changes.id")
      .select(({ fn }) => [fn.countAll().as("count"), fn.max("landings.id").as("last")])
      .where("changes.space", "=", space)
      .compile();
  // A history can also be rewritten, with no landing.
  const markOf = (space: string, landings: unknown): string =>
    `${JSON.stringify(landings)} ${statSync(join(historyOf(home, space), "refs", "heads"), { throwIfNoEntry: false })?.mtimeMs}`;
  const copied = new Map<string, string>();
  async function copySpace(space: string): Promise<void> {
    if (copied.has(space))
      for (const folder of [historyOf(home, space), join(home.spaces, space)]) copy.remove(folder);
    await copy.add(historyOf(home, space));
    await copy.add(join(home.spaces, space), (path) => !isWorkingFile(path));
    const { rows } = await store.db.executeQuery(landingsIn(space));
    copied.set(space, markOf(space, rows[0]));
  }

  for (const space of spacesIn(home)) await ledger.locked(space, () => copySpace(space));
  const held = new Set<string>();
  const finished = Promise.withResolvers<void>();
  const copyAndHold = (space: string): Promise<void> =>
    new Promise((done, fail) => {
      const work = async (): Promise<void> => {
        await copySpace(space);
        done();
        await finished.promise;
      };
      ledger.locked(space, work).catch(fail);
    });
  let snapshot: Snapshot | undefined;
  try {
    for (;;) {
      snapshot = await snapshotOf(home, settings.MULL_DATABASE_URL);
      const spaces = spacesIn(home);
      const moved: string[] = [];
      for (const space of spaces.filter((name) => !held.has(name)))
        if (copied.get(space) !== markOf(space, await snapshot.firstRow(landingsIn(space))))
          moved.push(space);
      if (moved.length === 0) return { snapshot, spaces };
      await snapshot.close();
      for (const space of moved) await copyAndHold(space).then(() => held.add(space));
    }
  } catch (error) {
    await snapshot?.close();
    throw error;
  } finally {
    finished.resolve();
  }
}

async function snapshotOf(home: Home, url: string | undefined): Promise<Snapshot> {
  if (!url) return sqliteSnapshot(home.database);
  return (await import("../postgres/snapshot.ts")).postgresSnapshot(url);
}

function spacesIn(home: Home): string[] {
  const withHistory = readdirSync(home.history).flatMap((name) => /^(.+)\.git$/.exec(name)?.[1] ?? []);
  return [...new Set([...readdirSync(home.spaces), ...withHistory])].filter((name) => !name.startsWith("."));
}

function isWorkingFile(path: string): boolean {
  return isInside(path, "files");
}
