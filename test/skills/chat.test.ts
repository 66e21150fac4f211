import { join } from "node:path";
import { expect, test } from "vitest";
import { ANA, BEN, type Bot, call, putFile, resultsIn, skillFile, startBot, steps } from "../support/bot.ts";

const TEA = "skills/tea/SKILL.md";
const share = (bot: Bot, name: string, text: string) =>
  putFile(join(bot.home.workspace, "skills", name, "SKILL.md"), text);
const last = (bot: Bot) => bot.chats().at(-1)!.body;
const toolsOf = (bot: Bot) => last(bot).tools.map((tool: any) => tool.function.name);

test("a dropped skill is offered in its space alone, runs as a command, and /skills explains the rest", async () => {
  const bot = await startBot();
  await bot.ask("hello", "ok");
  bot.put("skills/green-tea/SKILL.md", skillFile("green-tea", "Run {baseDir}/brew.py."));
  share(bot, "bad", "No front matter");
  share(bot, "manual", "---\ndescription: By hand.\ndisable-model-invocation: true\n---\nCareful.");
  share(bot, "quiet", "---\ndescription: No command.\nuser-invocable: false\n---\n");
  await bot.ask("/green_tea two cups", "ok");
  expect(last(bot).messages[0].content).toContain("green-tea (skills/green-tea/SKILL.md)");
  expect(last(bot).messages[0].content).not.toContain("By hand");
  expect(last(bot).messages.at(-1).content).toContain("Run skills/green-tea/brew.py.");
  expect(toolsOf(bot)).not.toContain("find_skills");
  expect(bot.query("select text from messages where role = 'user'").at(-1).text).toBe("/green_tea two cups");
  await bot.ask("/manual", "ok");
  await bot.ask("/quiet", "I don't know");
  await bot.ask("/bad", "cannot be used");
  expect((await bot.ask("/skills", "green-tea")).text).toContain(
    "shared/skills/bad/SKILL.md: it must start with front matter",
  );
  await bot.ask("hello", "ok", BEN);
  expect(JSON.stringify(last(bot))).not.toContain("green-tea");
});

test("with many skills the prefix stays the same, and the rest are ranked or searched", async () => {
  const bot = await startBot();
  for (let index = 0; index < 300; index++) share(bot, `task-${index}`, skillFile(`task-${index}`, "Go."));
  share(bot, "zebra", "---\ndescription: Counting stripes.\n---\n");
  await bot.ask("hello", "ok");
  const system = last(bot).messages[0].content;
  bot.chat = steps(call("find_skills", { query: "task 277" }));
  await bot.ask("count my stripe", "Done.");
  expect(last(bot).messages[0].content).toBe(system);
  expect(system).not.toContain("zebra");
  expect(system.match(/^Skills\..*find_skills\.$/ms)[0].length).toBeLessThan(2500);
  expect(JSON.stringify(last(bot).messages)).toContain("shared/skills/zebra/SKILL.md");
  expect(resultsIn(bot.chats().at(-1)!)[0]).toMatch(/^- task-277 /);
  expect((await bot.ask("/skills zebra", "ready")).text).toContain("Counting stripes");
});

test("a copy keeps {baseDir}, follows its original until that is undone, and says when it is behind", async () => {
  const bot = await startBot();
  const publish = async (first: string, minutes = 5) => {
    share(bot, "tea", skillFile("tea", `${first}\n\nPour.\n\nRun {baseDir}/brew.py ${minutes}`));
    await bot.clock.advance(1100);
  };
  await publish("Boil.");
  bot.chat = steps(
    call("read", { path: `shared/${TEA}` }),
    call("edit", {
      path: `shared/${TEA}`,
      old: "shared/skills/tea/brew.py 5",
      new: "shared/skills/tea/brew.py 3",
    }),
  );
  await bot.ask("three minutes", "Saved #1");
  expect(resultsIn(bot.chats().at(-1)!)[0]).toContain("Run shared/skills/tea/brew.py 5");
  expect(bot.read(TEA)).toContain("Run {baseDir}/brew.py 3");

  bot.chat = () => "ok";
  await publish("Boil fresh water.");
  await bot.ask("hello", "Saved #2");
  await bot.telegram.next(ANA, "ok");
  expect(bot.read(TEA)).toMatch(/fresh water.*brew.py 3/s);
  await bot.ask("/undo", "Undone #2");
  await bot.crashAndRestart();
  await bot.ask("hello", "ok");
  expect(bot.read(TEA)).not.toContain("fresh water");

  await publish("Boil fresh water.", 7);
  expect((await bot.ask("/skills", "ready")).text).toContain("behind shared/skills/tea: both have changed");
  expect(bot.read(TEA)).toContain("brew.py 3");
});
