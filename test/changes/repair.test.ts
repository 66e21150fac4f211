import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { historyOf } from "../../src/base/home.ts";
import { newId } from "../../src/base/id.ts";
import type { Change } from "../../src/changes/changes.ts";
import { changeOf } from "../../src/changes/outcome.ts";
import { damageIn, repairHistory } from "../../src/changes/repair.ts";
import { textFile, textIn } from "../../src/workspace/file.ts";
import { ANA, BEN, putFile, snapshot, startBot } from "../support/bot.ts";
import { openCore } from "../support/core.ts";
import { newFolder, runMull } from "../support/mull.ts";

/** Ways to damage a repository, by what git calls its parts. */
function toolsFor(folder: string) {
  const git = (...args: string[]) =>
    execFileSync("git", ["--git-dir", folder, ...args])
      .toString()
      .trim();
  const loose = (name: string) => join(folder, "objects", git("rev-parse", name).replace(/^../, "$&/"));
  const overwrite = (file: string, content: string | Buffer) => {
    rmSync(file);
    writeFileSync(file, content);
  };
  const packed = () => {
    git("repack", "-a", "-d", "-q");
    const packs = join(folder, "objects/pack");
    return join(packs, readdirSync(packs).find((name) => name.endsWith(".pack"))!);
  };
  return { folder, git, loose, overwrite, packed };
}

type Tools = ReturnType<typeof toolsFor>;

const DAMAGES: [string, (tools: Tools) => void, lost: number[]][] = [
  ["an empty branch file", ({ folder }) => truncateSync(join(folder, "refs/heads/main")), []],
  ["no HEAD", ({ folder }) => rmSync(join(folder, "HEAD")), []],
  ["a branch that fell behind", ({ git }) => git("update-ref", "refs/heads/main", "main~2"), []],
  ["the latest version missing", ({ loose }) => rmSync(loose("main:MEMORY.md")), []],
  ["an old version corrupt", ({ loose, overwrite }) => overwrite(loose("main~4:MEMORY.md"), "x"), [1]],
  ["a commit missing", ({ loose }) => rmSync(loose("main~1")), [3, 4]],
  ["a pack without its index", ({ packed }) => rmSync(packed().replace(/pack$/, "idx")), []],
  [
    "a pack with a hole in its first commit",
    ({ packed, overwrite }) => {
      const pack = packed();
      overwrite(pack, readFileSync(pack).fill(0, 20, 40));
    },
    [4],
  ],
  ["no repository", ({ folder }) => rmSync(folder, { recursive: true }), [1, 2, 3, 4]],
];

test("each kind of damage is found, and the repair keeps the files and all that can be undone", async () => {
  const core = await openCore();
  const { home, ledger, workspace } = core;
  const check = async ([name, damage, lost]: (typeof DAMAGES)[number]) => {
    const space = newId();
    const memory = () => textIn(workspace.jail(space).read("MEMORY.md"));
    const remember = async (line: string) => {
      const draft = workspace.draft(space);
      draft.put("MEMORY.md", textFile(`${memory()}${line}\n`));
      const key = newId();
      return changeOf(await ledger.land({ space, origin: "import", run: key, key, files: draft.changes }))!;
    };
    const changes: Change[] = [await remember("line 1")];
    putFile(join(home.spaces, space, "MEMORY.md"), `by hand\n${memory()}`);
    for (const number of [2, 3, 4]) changes.push(await remember(`line ${number}`));

    damage(toolsFor(historyOf(home, space)));
    const files = snapshot(join(home.spaces, space));
    expect(await damageIn(core, space), name).toBeDefined();
    expect(await repairHistory(core, space, join(newFolder(), "kept")), name).toEqual(lost);
    expect(await damageIn(core, space), name).toBeUndefined();
    expect(snapshot(join(home.spaces, space))).toEqual(files);

    await remember("line 5");
    const change = changes.find(({ number }) => !lost.includes(number));
    if (!change) return;
    const before = memory();
    await ledger.reverse({ change, kind: "undo", key: newId() });
    expect(memory(), name).toBe(before.replace(`line ${change.number}\n`, ""));
  };
  await Promise.all(DAMAGES.map(check));
});

test("the doctor names a damaged space and repairs it beside a running bot", async () => {
  const bot = await startBot();
  await bot.ask("/remember Likes jam", "Saved #1", BEN);
  for (const drink of ["tea", "milk", "oolong"]) await bot.ask(`/remember Likes ${drink}`, "Saved #");
  await bot.ask("/undo 1", "Undone #1");
  rmSync(toolsFor(historyOf(bot.home, `telegram-${ANA}`)).loose("main~4"));
  const doctor = async (...options: string[]) => (await runMull(["doctor", ...options], bot)).stdout;

  const found = await doctor();
  expect(found).toMatch(/fault +History: telegram-1001 is damaged.*\n.*mull doctor --repair/);
  expect(found).not.toContain(`telegram-${BEN}`);
  expect(await doctor("--repair")).toContain("telegram-1001 is repaired, and #1 can no longer be undone");
  await bot.ask("/remember Likes water", "Saved #4");
  await bot.ask("/redo 1", "was lost when the history was damaged");
  await bot.ask("/undo 2", "Undone #2");
  expect(bot.read("MEMORY.md")).toBe("- Likes oolong\n- Likes water\n");
});
