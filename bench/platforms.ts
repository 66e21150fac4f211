import { on } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { startFakeDiscord } from "../test/support/fakes/discord.ts";
import { slackEnv, startFakeSlack } from "../test/support/fakes/slack.ts";
import { type FakeTelegram, startFakeTelegram } from "../test/support/fakes/telegram.ts";

export const ANSWER = "Here is the answer.";
const QUESTION = "What should I cook tonight?";
const PATIENCE_MS = 180_000;

/** A fake platform with its rate limits lifted. Person 1 is the owner. */
export interface Platform {
  env: Record<string, string>;
  /** Sends a private message, and resolves when its answer has arrived. */
  exchange(person: number): Promise<unknown>;
  close(): Promise<void>;
}

export async function telegram(): Promise<Platform & { telegram: FakeTelegram }> {
  const fake = await startFakeTelegram();
  return {
    telegram: fake,
    env: { MULL_OWNERS: "telegram:1", TELEGRAM_BOT_TOKEN: fake.token, TELEGRAM_API_ROOT: fake.url },
    exchange(person) {
      fake.say(person, QUESTION);
      return fake.next(person, ANSWER, PATIENCE_MS);
    },
    close: () => fake.close(),
  };
}

export async function slack(): Promise<Platform> {
  const fake = await startFakeSlack({ rates: false });
  return {
    env: { MULL_OWNERS: "slack:U1", ...slackEnv(fake) },
    async exchange(person) {
      // Slack sends no event to a bot that is not connected.
      await fake.connected();
      fake.say(`U${person}`, `D${person}`, QUESTION);
      return fake.next(({ channel }) => channel === `D${person}`, ANSWER, PATIENCE_MS);
    },
    close: fake.close,
  };
}

export async function discord(): Promise<Platform> {
  const fake = await startFakeDiscord();
  fake.limitsRates = false;
  fake.events.setMaxListeners(0);
  return {
    env: { MULL_OWNERS: "discord:1", DISCORD_BOT_TOKEN: fake.token, DISCORD_API_URL: fake.url },
    async exchange(person) {
      const signal = AbortSignal.timeout(PATIENCE_MS);
      // Discord keeps nothing for a bot that is not connected.
      while (!fake.gateway.isConnected()) await sleep(1, undefined, { signal });
      const chat = fake.dm(person);
      const posts = on(fake.events, "message", { signal });
      fake.say(chat, person, QUESTION);
      for await (const [post] of posts) if (post.channel_id === chat && post.content === ANSWER) return;
    },
    close: fake.close,
  };
}
