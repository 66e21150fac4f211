import { type FakeModel, startFakeModel } from "../test/fakes/model.ts";
import { type FakeTelegram, startFakeTelegram } from "../test/fakes/telegram.ts";

const ANSWER = "Here is the answer.";

export interface Fakes {
  model: FakeModel;
  telegram: FakeTelegram;
  /** Points a bot at both. */
  env: Record<string, string>;
  /** Sends a message, and resolves when its answer has arrived. */
  exchange(person: number): Promise<unknown>;
}

/** A fake Telegram, and a model that answers at once. */
export async function withFakes<Result>(use: (fakes: Fakes) => Promise<Result>): Promise<Result> {
  const model = await startFakeModel(({ isReview }) => (isReview ? "[SILENT]" : ANSWER));
  const telegram = await startFakeTelegram();
  const env = {
    OPENAI_BASE_URL: model.url,
    OPENAI_API_KEY: "bench",
    MULL_MODEL: "fake-model",
    MULL_ACCESS: "open",
    MULL_OWNERS: "telegram:1",
    TELEGRAM_BOT_TOKEN: telegram.token,
    TELEGRAM_API_ROOT: telegram.url,
  };
  const exchange = (person: number) => {
    telegram.say(person, "What should I cook tonight?");
    return telegram.next(person, ANSWER);
  };
  try {
    return await use({ model, telegram, env, exchange });
  } finally {
    await Promise.all([model.close(), telegram.close()]);
  }
}
