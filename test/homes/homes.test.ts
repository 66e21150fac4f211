import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { create, extract } from "tar";
import { expect, test } from "vitest";
import { ANA, append, BEN, type Bot, call, conclude, skillFile, startBot, steps } from "../support/bot.ts";
import { newHome, runMull } from "../support/mull.ts";

// Each archive here is a home as a version of Mull wrote it, with fictional data. Once released, one never changes.
// After a new migration, add its archive: WRITE_HOME=1 npx vitest run test/homes

const FOLDER = import.meta.dirname;
const PAIRED = { MULL_ACCESS: "pairing" };

async function fill(bot: Bot) {
  const code = /\/pair \w+/.exec((await bot.ask("hello", "private", BEN)).text)![0];
  await bot.ask(code, "can now chat");
  await bot.ask("/timezone Asia/Tokyo", "Asia/Tokyo");
  await bot.ask("/remember Likes oolong", "Saved #1");
  await bot.teach(
    "steep it for three minutes",
    call("write", { path: "skills/tea/SKILL.md", content: skillFile("tea", "Three minutes.") }),
  );
  await bot.ask("/remember Collects stamps", "Saved #3");
  await bot.ask("/undo", "Undone #3");
  bot.chat = steps(call("schedule", { action: "create", cron: "0 9 29 2 *", text: "Water the fern" }));
  await bot.ask("the fern is called Fernando", "Done.");
  await bot.ask("/evolution propose", "set to propose");
  bot.review = steps(
    append("MEMORY.md", "- Has a fern"),
    conclude("you have a fern", "the fern is called Fernando"),
  );
  await bot.ask("/review", "Proposed");
  // So that opening it in later years finds the proposal unexpired, and no upkeep overdue.
  bot.query("delete from upkeep");
  bot.query("update proposals set created_at = 4102444800000");
}

test("this version's format has an archive", async () => {
  const bot = await startBot(PAIRED);
  const archive = join(FOLDER, `format-${bot.query("select version from format")[0].version}.tar.gz`);
  if (process.env.WRITE_HOME) {
    await fill(bot);
    await bot.mull.stop();
    for (const folder of [bot.home.logs, bot.home.cache, bot.home.locks])
      rmSync(folder, { recursive: true, force: true });
    await create({ file: archive, cwd: bot.home.root, gzip: true, portable: true }, ["."]);
  }
  expect(existsSync(archive)).toBe(true);
});

test.each(readdirSync(FOLDER).filter((name) => name.endsWith(".tar.gz")))("%s opens whole", async (name) => {
  const home = newHome();
  await extract({ file: join(FOLDER, name), cwd: home.root });
  // The fake numbers its messages from 1 again, and they must not pass for the stored ones.
  const bot = await startBot({ ...PAIRED, MULL_IDLE_SECONDS: "100000000" }, home);
  bot.query("delete from inbox");

  await bot.ask("hello again", "ok", BEN);
  await bot.ask("what is it called?", "ok");
  const { system, body } = bot.chats().at(-1)!;
  expect(system).toMatch(/How to do tea.*Likes oolong/s);
  expect(JSON.stringify(body.messages)).toMatch(/Fernando.*UTC\+09:00/);
  await bot.ask("/reminders", "Water the fern");
  expect((await runMull(["search", "--space", `telegram-${ANA}`, "Fernando"], { home })).stdout).toContain(
    "Fernando",
  );

  bot.telegram.press(ANA, await bot.ask("/proposals", "you have a fern"), "Keep");
  await bot.telegram.next(ANA, "Learned #4");
  await bot.ask("/redo 3", "Restored #3");
  await bot.ask("/undo 2", "Undone #2");
  await bot.ask("/undo 1", "Undone #1");
  expect(Object.keys(bot.files())).toEqual(["MEMORY.md"]);
  expect(bot.read("MEMORY.md").split("\n").sort()).toEqual(["", "- Collects stamps", "- Has a fern"]);
});

test("a home of a newer format is refused, and left as it is", async () => {
  const bot = await startBot();
  await bot.mull.stop();
  bot.query("update format set version = 999");
  const { code, output } = await runMull(["start"], { home: bot.home, env: bot.env });
  expect([code, output]).toEqual([1, expect.stringContaining("newer Mull")]);
  expect(bot.query("select version from format")).toEqual([{ version: 999 }]);
});
