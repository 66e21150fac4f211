import { expect, onTestFinished, test } from "vitest";
import { startDiscordPlatform } from "../channels/contract/discord.ts";
import { ANA, eventually, startBot } from "../support/bot.ts";

const refuse = (update: string) =>
  `create trigger full before update of ${update} begin select raise(rollback, 'disk is full'); end`;

test("a message whose delivery cannot be stored is not sent again", async () => {
  const bot = await startBot();
  bot.query(refuse("sent_ids on outbox"));
  await bot.ask("hello", "ok");
  await bot.mull.printed("work failed");
  await bot.clock.advance(5000);
  bot.query("drop trigger full");
  await bot.later(() => expect(bot.query("select state from outbox")).toEqual([{ state: "sent" }]));
  expect(bot.telegram.sent).toHaveLength(1);
});

test("a write that SQLite rolls back by itself is logged with its own cause", async () => {
  const bot = await startBot();
  bot.query(refuse("sent_ids on outbox"));
  await bot.ask("hello", "ok");
  await bot.mull.printed("disk is full");
});

test("the reply replaces a preview whose id could not be stored", async () => {
  const bot = await startBot({ MULL_MODEL_TIMEOUT_SECONDS: "2" });
  bot.query(refuse("preview on runs"));
  bot.chat = () => ({ text: "Half of an ans", hang: true });
  bot.telegram.say(ANA, `@${bot.telegram.username} hello`, { chat: -5 });
  await bot.nextLater("Half of an ans", -5);
  bot.chat = () => "The whole answer";
  await bot.later(() => expect(bot.telegram.sent.at(-1)?.text).toBe("The whole answer"));
  expect(bot.telegram.sent).toHaveLength(1);
});

test("on Discord the reply replaces a preview that was posted just before a crash", async () => {
  const discord = await startDiscordPlatform();
  onTestFinished(() => discord.close());
  const bot = await startBot(discord.env);
  await discord.connected();
  const chat = discord.privateChat(1);
  bot.query(refuse("preview on runs"));
  bot.chat = () => ({ text: "Half of an ans", hang: true });
  chat.say(1, "hello");
  await chat.next("Half of an ans");
  bot.chat = () => "The whole answer";
  await bot.crashAndRestart();
  await eventually(() => expect(chat.messages().at(-1)?.text).toBe("The whole answer"));
  expect(chat.messages()).toHaveLength(1);
});
