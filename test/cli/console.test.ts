import { expect, test } from "vitest";
import { startBot } from "../support/bot.ts";
import { runMull } from "../support/mull.ts";

test("no login link is printed for the address of a bot that has crashed", async () => {
  const bot = await startBot();
  await bot.mull.kill();
  expect(await runMull(["console"], { home: bot.home })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("not running"),
  });
});
