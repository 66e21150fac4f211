import { expect, test } from "vitest";
import { ANA, append, BEN, call, conclude, eventually, startBot, steps } from "../support/bot.ts";
import { runMull } from "../support/mull.ts";

const LESSON = steps(append("MEMORY.md", "- Drinks tea"), conclude("you drink tea", "I drink tea"));

test.each([
  ["answers with nothing", () => "", "The model gave no answer."],
  ["repeats a failing call", () => call("read", { path: "none.md" }), "kept repeating a step that failed"],
])("a review whose model %s has failed, and is tried again", async (_, script, reason) => {
  const bot = await startBot();
  await bot.ask("I drink tea", "ok");
  bot.review = script;
  expect((await bot.ask("/review", "I couldn't review")).text).toContain(reason);
  await bot.ask("/status", "1 message waiting after 1 failed attempt");
  bot.review = LESSON;
  bot.query("update conversations set review_retry_at = 0, active_at = 0");
  await bot.telegram.next(ANA, "Learned #1");
});

test("paused reviews go on as soon as the key is corrected", async () => {
  const bot = await startBot({ OPENAI_API_KEY: undefined });
  await bot.ask("I drink tea", "ok");
  bot.review = () => ({ status: 401 });
  await bot.ask("/review", "I couldn't review");
  await bot.ask("/status", "Reviews: paused");
  bot.query("update conversations set active_at = 0");
  bot.review = LESSON;
  const set = await runMull(["config", "set", "OPENAI_API_KEY", "the-corrected-key"], {
    home: bot.home,
    env: bot.env,
  });
  expect(set.code).toBe(0);
  await bot.telegram.next(ANA, "Learned #1");
});

test.each([
  ["a rule that is not JSON", "text", "update jobs set rule = '{'"],
  ["a cron pattern that makes no sense", "task", `update jobs set rule = '{"kind":"cron","pattern":"x y"}'`],
  ["a day that never comes", "text", `update jobs set rule = '{"kind":"cron","pattern":"0 9 31 2 *"}'`],
  ["an interval of nothing", "text", `update jobs set rule = '{"kind":"every","ms":0,"from":0}'`],
])("a job with %s is paused and reported, and the others fire", async (_, kind, damage) => {
  const bot = await startBot();
  bot.chat = steps(call("schedule", { action: "create", every: "1d", [kind]: "Broken" }));
  await bot.ask("one", "Scheduled");
  bot.chat = steps(call("schedule", { action: "create", at: "in 5 hours", text: "Sound" }));
  await bot.ask("two", "Scheduled", BEN);
  bot.query(`${damage} where content = 'Broken'`);
  bot.query("update jobs set next_at = case content when 'Broken' then 1 else 2 end");

  await bot.telegram.next(BEN, "Reminder: Sound");
  const id = /I paused the \w+ (\w+) “Broken”\. Its (next )?time/.exec(
    (await bot.telegram.next(ANA, "I paused")).text,
  )![1];
  await bot.ask("/reminders", /Broken.*paused/);
  await bot.ask(`/reminders resume ${id}`, /^Its (next )?time/);
  bot.chat = steps(
    call("schedule", { action: "update", id, every: "2d" }),
    call("schedule", { action: "resume", id }),
  );
  await bot.ask("mend it", /Resumed.*every 2 days/);
  await eventually(() =>
    expect(bot.query("select state from jobs where content = 'Broken'")).toEqual([{ state: "active" }]),
  );
});

test("a review is given up at its third empty answer, however often the model was down before", async () => {
  const bot = await startBot();
  await bot.ask("I drink tea", "ok");
  bot.query("update conversations set review_failures = 5");
  bot.review = () => "";
  for (const next of ["try again later", "try again later", "skip that part"])
    expect((await bot.ask("/review", "I couldn't review")).text).toContain(next);
});

test("a message that waits for a wrong key is answered as soon as the key is corrected", async () => {
  const bot = await startBot({ OPENAI_API_KEY: undefined });
  bot.chat = () => ({ status: 401 });
  await bot.ask("hello", "once that is fixed");
  await eventually(() => expect(bot.query("select failures from runs")).toEqual([{ failures: 1 }]));
  bot.query("update runs set retry_at = 4102444800000");
  bot.chat = () => "Hello again";
  await runMull(["config", "set", "OPENAI_API_KEY", "the-corrected-key"], { home: bot.home, env: bot.env });
  await bot.telegram.next(ANA, "Hello again");
});
