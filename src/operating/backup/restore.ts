import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { extract } from "tar";
import { messageOf, UserError } from "../../base/errors.ts";
import { type Home, homeAt } from "../../base/home.ts";
import { FileLocks, type Release } from "../../store/locks.ts";
import {
  inventoryOf,
  MANIFEST,
  type Manifest,
  manifestSchema,
  staysWithHost,
  timeForName,
} from "./contents.ts";
import { checkDatabase } from "./database.ts";

export interface Restored extends Pick<Manifest, "createdAt" | "spaces"> {
  /** Where what the home held before now lies. */
  replaced: string | null;
}

/** Touches nothing in the home until the whole archive is unpacked and verified, and deletes nothing of it. */
export async function restoreBackup(home: Home, file: string, { force = false } = {}): Promise<Restored> {
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) throw new UserError(`There is no file ${file}.`);
  mkdirSync(home.locks, { recursive: true, mode: 0o700 });
  const locks = new FileLocks(home.locks);
  const releases: Release[] = [];
  // Inside the home, which may be a mounted volume, so that its parts move by renaming.
  const unpacked = mkdtempSync(join(home.root, ".mull-restore-"));
  try {
    for (const command of ["start", "chat"]) {
      const release = await locks.tryAcquire(`mull-${command}`);
      if (!release) throw new UserError(`\`mull ${command}\` is running on ${home.root}. Stop it first.`);
      releases.push(release);
    }
    const present = readdirSync(home.root).filter(
      (name) => !staysWithHost(name) && join(home.root, name) !== file,
    );
    if (present.length > 0 && !force)
      throw new UserError(
        `${home.root} is not empty. Add --force to set its contents aside, or set MULL_HOME to another folder.`,
      );
    const { createdAt, spaces } = await unpack(file, unpacked).catch((error: unknown) => {
      throw new UserError(`${file} cannot be restored, and nothing was changed. ${messageOf(error)}`);
    });

    const aside = present.length > 0 ? mkdtempSync(join(home.root, `replaced-${timeForName()}-`)) : "";
    moveAll([
      ...present.map((name): Move => [join(home.root, name), join(aside, name)]),
      ...readdirSync(unpacked).map((name): Move => [join(unpacked, name), join(home.root, name)]),
    ]);
    return { createdAt, spaces, replaced: aside || null };
  } finally {
    rmSync(unpacked, { recursive: true, force: true });
    for (const release of releases) release();
  }
}

async function unpack(file: string, folder: string): Promise<Manifest> {
  // Synchronously, so that nothing is still being written when a failure is cleared away.
  extract({
    ...{ file, cwd: folder, sync: true, strict: true, preserveOwner: false },
    filter: (_, entry) => "type" in entry && ["File", "Directory"].includes(entry.type),
  });
  if (!existsSync(join(folder, MANIFEST))) throw new UserError("It is not a whole backup of Mull.");
  const manifest = manifestSchema.safeParse(JSON.parse(readFileSync(join(folder, MANIFEST), "utf8"))).data;
  if (!manifest) throw new UserError("It is damaged, or a newer Mull made it.");
  rmSync(join(folder, MANIFEST));

  const [found, listed] = [new Map(await inventoryOf(folder)), new Map(manifest.entries)];
  const wrong = [...listed.keys(), ...found.keys()].find((path) => found.get(path) !== listed.get(path));
  if (wrong) throw new UserError(`${JSON.stringify(wrong)} is not as it was saved.`);
  await checkDatabase(homeAt(folder));
  for (const [path, target] of manifest.links) {
    // Only a real folder of the archive's is in the inventory, so no link is made through another.
    if (found.get(dirname(path)) !== "")
      throw new UserError(`The link ${JSON.stringify(path)} lies outside it.`);
    symlinkSync(target, join(folder, dirname(path), basename(path)));
  }
  return manifest;
}

type Move = [from: string, to: string];

/** Puts everything back if one move fails. */
function moveAll(moves: Move[]): void {
  const made: Move[] = [];
  try {
    for (const [from, to] of moves) {
      renameSync(from, to);
      made.unshift([to, from]);
    }
  } catch (error) {
    for (const [from, to] of made) renameSync(from, to);
    throw new UserError(`Nothing was restored (${messageOf(error)}).`);
  }
}
