import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { startBot } from "../support/bot.ts";
import { newFolder } from "../support/mull.ts";
import { startDiscordPlatform } from "./contract/discord.ts";
import { startSlackPlatform } from "./contract/slack.ts";
import { startTelegramPlatform } from "./contract/telegram.ts";

/** grammy is bundled, so it is known by its code. */
function sdksAmong(scripts: string[]) {
  const files = scripts.filter((url) => url.startsWith("file:")).map((url) => fileURLToPath(url));
  const bundled = files.filter((path) => !path.includes("node_modules"));
  return [
    bundled.some((path) => readFileSync(path, "utf8").includes("grammY")) && "telegram",
    files.some((path) => path.includes("node_modules/@slack/")) && "slack",
    files.some((path) => /node_modules\/@?discord/.test(path)) && "discord",
  ].filter(Boolean);
}

test.each([
  ["telegram", startTelegramPlatform],
  ["slack", startSlackPlatform],
  ["discord", startDiscordPlatform],
])("with only %s set up, no other platform's SDK is loaded", async (name, start) => {
  const platform = await start();
  onTestFinished(() => platform.close());
  // V8's coverage report names every script that the process has run.
  const reports = newFolder();
  const bot = await startBot({ TELEGRAM_BOT_TOKEN: undefined, ...platform.env, NODE_V8_COVERAGE: reports });
  await platform.connected();
  const chat = platform.privateChat(1);
  chat.say(1, "hello");
  await chat.next("ok");
  await bot.mull.stop();

  const scripts = readdirSync(reports).flatMap(
    (file) => JSON.parse(readFileSync(join(reports, file), "utf8")).result,
  );
  expect(sdksAmong(scripts.map(({ url }) => url))).toEqual([name]);
});
