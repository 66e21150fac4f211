import { onTestFinished } from "vitest";
import { silentLog } from "../../src/base/log.ts";
import { settingsSchema } from "../../src/base/settings.ts";
import type { AssistantMessage, Message, ModelRequest } from "../../src/model/model.ts";
import { createModels } from "../../src/model/models.ts";
import { type Reply, type Script, startFakeModel } from "../support/fakes/model.ts";

export const KEY = "sk-main-0123456789";

export async function serve(script?: Script) {
  const fake = await startFakeModel(script);
  onTestFinished(() => fake.close());
  return fake;
}

export function modelsAt(url: string, settings = {}) {
  const all = { OPENAI_BASE_URL: url, OPENAI_API_KEY: KEY, MULL_MODEL: "main", ...settings };
  return createModels(settingsSchema.parse(all), silentLog);
}

/** A server that gives these replies in turn, then "ok", and a client for it. */
export async function setUp(replies: Reply[] = [], settings = {}) {
  const fake = await serve(() => replies.shift() ?? "ok");
  return { fake, ...modelsAt(fake.url, settings) };
}

export function ask(extra: Partial<ModelRequest> = {}): ModelRequest {
  return {
    system: "Be brief.",
    messages: [{ role: "user", text: "hello" }],
    tools: [],
    cacheKey: "telegram-1001",
    signal: new AbortController().signal,
    ...extra,
  };
}

/** The request that follows a reply's calls, with the reply as it comes back from storage. */
export function following(message: AssistantMessage): ModelRequest {
  const results = message.calls.map((call): Message => ({ role: "tool", callId: call.id, text: "done" }));
  return ask({ messages: [...ask().messages, JSON.parse(JSON.stringify(message)), ...results] });
}
