import { type FakeModel, startFakeModel } from "../test/support/fakes/model.ts";
import { ANSWER, type Platform, telegram } from "./platforms.ts";

/** Its `env` points a bot at both the platform and the model. */
export type Fakes<Chat extends Platform = Awaited<ReturnType<typeof telegram>>> = Chat & { model: FakeModel };

/** A fake Telegram, and a model that answers at once. */
export function withFakes<Result>(use: (fakes: Fakes) => Promise<Result>): Promise<Result> {
  return withFakesOf(telegram, use);
}

export async function withFakesOf<Chat extends Platform, Result>(
  startPlatform: () => Promise<Chat>,
  use: (fakes: Fakes<Chat>) => Promise<Result>,
): Promise<Result> {
  const model = await startFakeModel(({ isReview }) => (isReview ? "[SILENT]" : ANSWER));
  const platform = await startPlatform();
  const env = {
    OPENAI_BASE_URL: model.url,
    OPENAI_API_KEY: "bench",
    MULL_MODEL: "fake-model",
    MULL_ACCESS: "open",
    ...platform.env,
  };
  try {
    return await use({ ...platform, model, env });
  } finally {
    await Promise.all([model.close(), platform.close()]);
  }
}
