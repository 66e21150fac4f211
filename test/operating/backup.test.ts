import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { createSync, extract } from "tar";
import { expect, test } from "vitest";
import type { Home } from "../../src/base/home.ts";
import { newId } from "../../src/base/id.ts";
import { findChanges } from "../../src/changes/changes.ts";
import { changeOf } from "../../src/changes/outcome.ts";
import { createBackup } from "../../src/operating/backup/create.ts";
import { restoreBackup } from "../../src/operating/backup/restore.ts";
import { ANA, append, BEN, putFile, snapshot, startBot, steps } from "../support/bot.ts";
import { openCore } from "../support/core.ts";
import { newFolder, newHome, runMull } from "../support/mull.ts";
import { databaseOf } from "../support/postgres/database.ts";

type Core = Awaited<ReturnType<typeof openCore>>;

const restore = (home: Home, file: string, { force = false } = {}) =>
  restoreBackup(home, file, { force, url: databaseOf(home).MULL_DATABASE_URL });

function remember(core: Core, space: string) {
  const draft = core.workspace.draft(space);
  const key = newId();
  const bytes = Buffer.from(`${draft.read("MEMORY.md")?.bytes ?? ""}- ${key}\n`);
  draft.put("MEMORY.md", { bytes, executable: false });
  return core.ledger.land({ space, origin: "import", run: key, key, files: draft.changes }).then(changeOf);
}

/** Each change added one line, so the three records must count alike. */
async function expectAgreement(core: Core, space: string) {
  const changes = await findChanges(core.store.db, space, {});
  const memory = () => readFileSync(join(core.home.spaces, space, "MEMORY.md"), "utf8");
  expect(memory().trim().split("\n")).toHaveLength(changes.length);
  const [latest] = await core.ledger.locked(space, (history) => history.pendingChanges());
  expect(latest?.after?.bytes.toString()).toBe(memory());
  expect(await core.ledger.reverse({ change: changes[0]!, kind: "undo", key: newId() })).toMatchObject({
    kind: "landed",
  });
}

async function smallBackup() {
  const core = await openCore();
  await remember(core, "one");
  const file = join(newFolder(), "backup.tar.gz");
  await createBackup(core, file);
  return { core, file };
}

test("a backup taken while a bot lands changes restores whole", { timeout: 120_000 }, async () => {
  const bot = await startBot();
  bot.chat = (request) => steps(append("MEMORY.md", `- ${newId()}\n`))(request);
  for (const person of [ANA, BEN]) await bot.ask("remember", "Saved #", person);
  let busy = true;
  const load = [ANA, BEN].map(async (person) => {
    while (busy) await bot.ask("remember", "Saved #", person);
  });
  const file = join(newFolder(), "backup.tar.gz");
  const saved = await runMull(["backup", file, "--json"], { home: bot.home });
  busy = false;
  await Promise.all(load);
  expect(JSON.parse(saved.stdout)).toMatchObject({ file, spaces: 2 });
  expect(statSync(file).mode & 0o777).toBe(0o600);

  const refused = await runMull(["restore", file, "--force"], { home: bot.home });
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("is running") });
  const home = newHome();
  expect(await runMull(["restore", file], { home })).toMatchObject({ code: 0 });
  const core = await openCore({}, home);
  for (const person of [ANA, BEN]) await expectAgreement(core, `telegram-${person}`);
});

test("a space that changes or appears after it was copied is copied again", async () => {
  const core = await openCore();
  await remember(core, "one");
  const later = ["one", "two"];
  const ledger = Object.assign(Object.create(core.ledger), {
    async locked(space: string, work: () => Promise<unknown>) {
      await core.ledger.locked(space, work);
      for (const other of later.splice(0)) await remember(core, other);
    },
  });
  const file = join(newFolder(), "backup.tar.gz");
  await createBackup({ ...core, ledger }, file);
  const home = newHome();
  await restore(home, file);
  const restored = await openCore({}, home);
  expect(await findChanges(restored.store.db, "one", {})).toHaveLength(2);
  for (const space of ["one", "two"]) await expectAgreement(restored, space);
});

test("settings, working files and links come back, and caches and logs do not", async () => {
  const core = await openCore();
  const long = `one/files/${"é".repeat(100)}/@data.txt`;
  for (const path of [
    core.home.envFile,
    join(core.home.spaces, long),
    join(core.home.cache, "x"),
    join(core.home.logs, "x"),
  ])
    putFile(path, "# text");
  symlinkSync(core.home.envFile, join(core.home.spaces, "one/files/link"));
  const [file, home] = [join(newFolder(), "backup.tar.gz"), newHome()];
  await createBackup(core, file);
  await restore(home, file);
  rmSync(core.home.staging, { recursive: true, force: true });
  expect(snapshot(home.workspace)).toEqual(snapshot(core.home.workspace));
  expect(readlinkSync(join(home.spaces, "one/files/link"))).toBe(core.home.envFile);
  const database = databaseOf(home).MULL_DATABASE_URL ? [] : ["mull.db"];
  expect(readdirSync(home.root).sort()).toEqual([".env", "locks", ...database, "workspace"]);
  await expect(createBackup(core, file)).rejects.toThrow("exists already");
});

test("a home that is not empty is replaced only by force, and set aside", async () => {
  const { file } = await smallBackup();
  const home = newHome();
  writeFileSync(home.envFile, "MULL_MODEL=old");
  await expect(restore(home, file)).rejects.toThrow("--force");
  const { replaced } = await restore(home, file, { force: true });
  expect(snapshot(replaced!)).toEqual({ ".env": "MULL_MODEL=old" });
  expect(existsSync(join(home.spaces, "one/MEMORY.md"))).toBe(true);
});

test("a cut, corrupted, edited or foreign archive changes nothing", async () => {
  const { file } = await smallBackup();
  const whole = readFileSync(file);
  const folder = newFolder();
  await extract({ file, cwd: folder });
  writeFileSync(join(folder, "workspace/spaces/one/MEMORY.md"), "edited");
  const edited = Buffer.concat([...createSync({ cwd: folder, gzip: true }, ["."])]);
  const middle = whole.length >> 1;
  const corrupted = Buffer.from(whole).fill(7, middle, middle + 4);

  const home = newHome();
  writeFileSync(home.envFile, "MULL_MODEL=old");
  mkdirSync(home.locks);
  for (const bytes of [whole.subarray(0, middle), corrupted, edited, Buffer.from("hello"), Buffer.alloc(0)]) {
    writeFileSync(file, bytes);
    await expect(restore(home, file, { force: true })).rejects.toThrow("nothing was changed");
    expect(readdirSync(home.root).sort()).toEqual([".env", "locks"]);
  }
});
