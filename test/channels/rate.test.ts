import { expect, test } from "vitest";
import type { Inbound } from "../../src/chat/channel.ts";
import { Rate } from "../../src/chat/rate.ts";
import { BEN, startBot } from "../support/bot.ts";

test("a backlog is judged by when it was sent, and a flood in it is still refused", async () => {
  const bot = await startBot({ MULL_MAX_MESSAGES_PER_MINUTE: "2" });
  await bot.mull.kill();
  const anHourAgo = Math.floor(Date.now() / 1000) - 3600;
  for (const seconds of [0, 100, 200, 300, 301, 302, 303, 400])
    bot.telegram.say(BEN, `/at${seconds}`, { fields: { date: anHourAgo + seconds } });
  await bot.start();
  await bot.telegram.next(BEN, "/at400");
  const answers = bot.telegram.sent.map(({ text }) => /at\d+|more than 2/.exec(text)?.[0]);
  expect(answers.sort()).toEqual(["at0", "at100", "at200", "at300", "at301", "at400", "more than 2"]);
});

test("an event that comes again counts once, and a backlog does not reset the present minute", () => {
  const rate = new Rate(2);
  const judge = (id: string, sentAt?: number) => rate.judge("ben", { id, sentAt } as Inbound);
  expect([judge("a"), judge("a"), judge("b"), judge("old", 0)]).toEqual(Array(4).fill("within"));
  expect([judge("c"), judge("d"), judge("c")]).toEqual(["first-over", "over", "first-over"]);
});
