import { join } from "node:path";
import { expect, test } from "vitest";
import {
  ANA,
  append,
  BEN,
  type Bot,
  call,
  conclude,
  eventually,
  resultsIn,
  skillFile,
  snapshot,
  startBot,
  steps,
} from "../support/bot.ts";

const TEAM = -500;
const SUPERGROUP = -100500;

function say({ telegram }: Bot, person: number, text: string, chat = TEAM) {
  const name = person === ANA ? "Ana" : "Ben";
  telegram.say(person, text.startsWith("/") ? text : `@${telegram.username} ${text}`, { chat, name });
}

function ask(bot: Bot, person: number, text: string, match: string | RegExp = "", chat = TEAM) {
  say(bot, person, text, chat);
  return bot.telegram.next(chat, match);
}

const teamFiles = (bot: Bot) => snapshot(join(bot.home.spaces, "telegram-group-500"));

test("nothing of a member's own space reaches the group's prompt, tools or notes", async () => {
  const bot = await startBot();
  bot.put("skills/locker-4417/SKILL.md", skillFile("locker-4417", "Turn left."));
  await bot.ask("/remember my locker code is 4417", "Saved #1");
  await bot.ask("4417, did you get that?", "ok");
  const own = bot.files();
  const earlier = bot.model.requests.length;

  const reads = [call("read", { path: "MEMORY.md" }), call("read", { path: `../telegram-${ANA}/MEMORY.md` })];
  bot.chat = steps(...reads);
  bot.review = steps(
    ...reads,
    append("MEMORY.md", "- Ana has a locker"),
    conclude("a locker.", "my locker code"),
  );
  await ask(bot, ANA, "what is my locker code?", "Done.");
  expect(resultsIn(bot.chats().at(-1)!)).toHaveLength(2);
  await ask(bot, ANA, "/review", "Learned #1");
  await ask(bot, ANA, "/memory", "Ana has a locker");
  await ask(bot, ANA, "/history", /#1 .* learned/);

  const asked = bot.model.requests.slice(earlier).map(({ body }) => body.messages);
  const told = bot.telegram.sent.filter(({ chatId }) => chatId === TEAM);
  expect(JSON.stringify([asked, told, teamFiles(bot)])).not.toMatch(/\b4417\b/);
  expect(bot.files()).toEqual(own);
});

test("an owner approves a group once, inside it or in private, which admits nobody in private", async () => {
  const bot = await startBot({ MULL_ACCESS: undefined });
  const commandFor = async (chat: number) =>
    /\/pair [\w-]+/.exec((await ask(bot, BEN, "hello", "let this group in", chat)).text)![0];
  const pair = await commandFor(TEAM);
  await ask(bot, BEN, pair, "let this group in");
  expect(bot.chats()).toEqual([]);
  await ask(bot, ANA, pair, "can now chat");
  await ask(bot, BEN, "hello again", /^ok$/);

  await bot.ask(await commandFor(-600), "can now chat");
  await ask(bot, BEN, "hello again", /^ok$/, -600);
  await bot.ask("hello", "let you in", BEN);
  expect(bot.chats()).toHaveLength(2);
});

test("the model knows who said what, and another member's message waits for its own run", async () => {
  const bot = await startBot();
  let release = () => {};
  const held = new Promise<void>((resolve) => {
    release = resolve;
  });
  bot.chat = async (request) => {
    await held;
    return steps(
      call("read", { path: "MEMORY.md" }),
      `For ${/^\[(\w+),/.exec(request.lastUser)?.[1]}`,
    )(request);
  };
  say(bot, ANA, "first question");
  await eventually(() => expect(bot.chats()).toHaveLength(1));
  say(bot, BEN, "second question");
  await eventually(() => expect(bot.telegram.unconfirmed).toEqual([]));
  release();

  await bot.telegram.next(TEAM, "For Ben");
  expect(bot.telegram.sent.map(({ text }) => text)).toEqual(["For Ana", "For Ben"]);
  expect(JSON.stringify(bot.chats()[1]!.body)).not.toContain("second question");
  expect(JSON.stringify(bot.chats()[2]!.body)).toMatch(
    /\[Ana, telegram:1001\] first question.*\[Ben, telegram:1002\] second question/,
  );
});

test("a note names who said the quote, and any member may undo it and is named", async () => {
  const bot = await startBot();
  bot.review = steps(
    append("MEMORY.md", "- Stand-up at ten"),
    conclude("the stand-up.", "stand-up is at ten"),
  );
  await ask(bot, BEN, "our stand-up is at ten", "ok");
  await ask(bot, ANA, "thanks", "ok");
  const note = await ask(bot, ANA, "/review", "Learned #1");
  expect(note.text).toContain("Ben said: “stand-up is at ten”");

  bot.telegram.say(BEN, "undo", { chat: TEAM, name: "Ben", replyTo: note.id });
  expect((await bot.telegram.next(TEAM, "Undone #1")).text).toContain("by Ben");
  expect(teamFiles(bot)).toEqual({});
});

test.each(["a service message", "a refused reply"])(
  "a migration told by %s keeps approval, memory and history",
  async (toldBy) => {
    const bot = await startBot({ MULL_ACCESS: undefined });
    const { text } = await ask(bot, BEN, "hello", "/pair");
    await ask(bot, ANA, /\/pair [\w-]+/.exec(text)![0], "can now chat");
    await ask(bot, BEN, "/remember Stand-up at ten", "Saved #1");
    await ask(bot, BEN, "before the move", /^ok$/);

    bot.telegram.migrate(TEAM, SUPERGROUP);
    if (toldBy === "a service message") {
      bot.telegram.say(ANA, undefined, { chat: TEAM, fields: { migrate_to_chat_id: SUPERGROUP } });
    } else {
      say(bot, BEN, "during the move");
      await bot.telegram.next(SUPERGROUP, /^ok$/);
    }
    await ask(bot, BEN, "after the move", /^ok$/, SUPERGROUP);
    expect(JSON.stringify(bot.chats().at(-1)!.body)).toMatch(/Stand-up at ten.*before the move/);
    await ask(bot, BEN, "/undo 1", "Undone #1", SUPERGROUP);
    expect(teamFiles(bot)).toEqual({});
  },
);

test("while one member's approval waits the others are answered, and it still works afterwards", async () => {
  const bot = await startBot({ MULL_APPROVALS: "all" });
  const echo = (word: string) =>
    steps(call("bash", { command: `echo ${word}` }), (request) => `Result: ${resultsIn(request)[0]}`);
  const prompt = () => JSON.stringify(bot.chats().at(-1)!.body.messages);
  bot.chat = echo("apple");
  const anas = await ask(bot, ANA, "run mine", "May I run");

  bot.chat = echo("pear");
  bot.telegram.press(BEN, await ask(bot, BEN, "and mine", "May I run"), "Allow");
  await bot.telegram.next(TEAM, "Result: pear");
  expect(prompt()).not.toContain("apple");
  await ask(bot, BEN, "/stop", "Nothing is running");
  await bot.crashAndRestart();
  bot.chat = () => "Hello, Ben.";
  await ask(bot, BEN, "hello", "Hello, Ben.");

  bot.chat = echo("apple");
  bot.telegram.press(ANA, anas, "Allow");
  await bot.telegram.next(TEAM, "Result: apple");
  bot.chat = () => "ok";
  await ask(bot, BEN, "thanks", /^ok/);
  expect(prompt()).toMatch(/echo pear.*Result: pear.*echo apple.*Result: apple/);
  expect(prompt()).not.toContain("interrupted");

  bot.chat = echo("plum");
  const second = await ask(bot, ANA, "once more", "May I run");
  await ask(bot, BEN, "/new", "afresh");
  bot.telegram.press(ANA, second, "Allow");
  await bot.telegram.next(TEAM, "Result: plum");
  expect(prompt()).not.toContain("apple");
});
