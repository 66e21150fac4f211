import { afterEach, describe, expect, it, vi } from "vitest";
import { UserError } from "../../src/base/errors.ts";
import { silentLog } from "../../src/base/log.ts";
import { settingsSchema } from "../../src/base/settings.ts";
import { createModels } from "../../src/model/models.ts";
import { listModels } from "../../src/model/openai/list.ts";
import { ask, KEY, modelsAt, serve, setUp } from "./support.ts";

/** Down for longer than a retry would wait. */
const down = { status: 503, headers: { "retry-after": "60" } };
const failureOf = (promise: Promise<unknown>) =>
  promise.then(
    () => expect.unreachable(),
    (error) => error,
  );

afterEach(() => {
  vi.useRealTimers();
  vi.unstubAllEnvs();
});

describe("settings", () => {
  const create = (settings: object) => () => createModels(settingsSchema.parse(settings), silentLog);

  it("are named when missing", () => {
    expect(create({})).toThrow(UserError);
    expect(create({})).toThrow(/MULL_MODEL.*\nOPENAI_API_KEY/);
    const local = { MULL_MODEL: "m", OPENAI_BASE_URL: "http://localhost/v1" };
    expect(create(local)).not.toThrow();
    expect(create({ ...local, MULL_REVIEW_BASE_URL: "https://api.openai.com/v1" })).toThrow(
      "MULL_REVIEW_API_KEY",
    );
  });

  it("keep the main key at the main endpoint", async () => {
    vi.stubEnv("OPENAI_API_KEY", KEY);
    vi.stubEnv("OPENAI_ORG_ID", KEY);
    const other = await serve();
    const { chat, review, fake } = await setUp([down], {
      MULL_FALLBACK_BASE_URL: other.url,
      MULL_REVIEW_MODEL: "small",
    });
    await chat.complete(ask());
    await review.complete(ask());
    expect(JSON.stringify(other.requests[0]!.headers)).not.toContain(KEY);
    expect(fake.requests[1]).toMatchObject({
      body: { model: "small" },
      headers: { authorization: `Bearer ${KEY}` },
    });
  });
});

describe("refusals", () => {
  const image = {
    role: "user" as const,
    text: "my locker code is 4711",
    images: [{ mime: "image/png", base64: "AA" }],
  };

  it.each([
    [401, { error: `Incorrect API key provided: ${KEY}` }, "account", "OPENAI_API_KEY"],
    [400, { body: '[{"error":{"message":"API key not valid."}}]' }, "account", "OPENAI_API_KEY"],
    [429, { error: { message: "Quota", code: "insufficient_quota" } }, "account", "no credit"],
    [402, {}, "account", "no credit"],
    [404, { error: "model 'main' not found" }, "account", "MULL_MODEL"],
    [404, { body: "404 page not found" }, "account", "OPENAI_BASE_URL"],
    [400, { error: "main does not support tools" }, "account", "tool calling"],
    [400, { error: { code: "context_length_exceeded" } }, "overflow", "too long"],
    [
      400,
      { body: '{"object":"error","message":"The maximum context length is 8192"}' },
      "overflow",
      "too long",
    ],
    [500, { error: "the request exceeds the available context size" }, "overflow", "too long"],
    [413, { body: "<html>" }, "overflow", "too long"],
    [
      429,
      { error: "Request too large for main on tokens per min (TPM): Limit 30000" },
      "overflow",
      "too long",
    ],
    [400, { error: "the model is loaded with context length of only 4096 tokens" }, "overflow", "too long"],
    [
      400,
      { error: "The input (9 tokens) is longer than the model's context length" },
      "overflow",
      "too long",
    ],
    [400, { error: "invalid params, context window exceeds limit" }, "overflow", "too long"],
    [400, { error: "Your request exceeded model token limit: 262144" }, "overflow", "too long"],
    [400, { error: "prompt token count of 9000 exceeds the limit of 8192" }, "overflow", "too long"],
    [422, { error: "`inputs` tokens + `max_new_tokens` must be <= 8193" }, "overflow", "too long"],
    [
      429,
      { ...down, error: "Rate limit: the prompt is too long for this minute" },
      "unavailable",
      "limiting",
    ],
    [500, { error: "image input is not supported" }, "no-vision", "images"],
    [404, { error: "No endpoints found that support image input" }, "no-vision", "images"],
    [400, { error: { message: "Unknown parameter: 'x'.", param: "x" } }, "rejected", "Unknown parameter (x)"],
    [400, { error: "Bad input: 'code is 4711'" }, "rejected", "Bad input"],
    [400, { error: `Cannot take ${image.text}` }, "rejected", "400"],
    [400, { error: `Odd header ${KEY}` }, "rejected", "Odd header"],
  ])("read %i %j as %s, with no retry and no secret", async (status, reply, kind, words) => {
    const { chat, fake } = await setUp([{ ...reply, status }]);
    const error = await failureOf(chat.complete(ask({ messages: [image] })));
    expect(error).toMatchObject({ kind, message: expect.stringContaining(words) });
    expect(error.message).not.toMatch(/sk-main|is 4711/);
    expect(fake.requests).toHaveLength(1);
  });

  it("read a failed response's error", async () => {
    const failed = { type: "response.failed", response: { error: { code: "context_length_exceeded" } } };
    const { chat } = await setUp([{ chunks: [failed] }], { MULL_MODEL_API: "responses" });
    await expect(chat.complete(ask())).rejects.toMatchObject({ kind: "overflow" });
  });
});

describe("an outage", () => {
  it("is given up on after three tries", async () => {
    const fake = await serve(() => ({ status: 500, headers: { "retry-after-ms": "1" } }));
    await expect(modelsAt(fake.url).chat.complete(ask())).rejects.toMatchObject({ kind: "unavailable" });
    expect(fake.requests).toHaveLength(3);
  });

  it("passes a long Retry-After up", async () => {
    const { chat } = await setUp([down]);
    await expect(chat.complete(ask())).rejects.toMatchObject({ kind: "unavailable", retryAfterMs: 60_000 });
  });

  it("is silence, not slowness", async () => {
    const slow = { text: "slow but alive", delayMs: 300 };
    const { chat, fake } = await setUp([{ text: "stuck", hang: true }, slow], {
      MULL_MODEL_TIMEOUT_SECONDS: 1,
    });
    expect((await chat.complete(ask())).message.text).toBe(slow.text);
    expect(fake.requests).toHaveLength(2);
  });

  it.each([
    { hang: true as const },
    { text: "half", hang: true as const },
    { status: 503, headers: { "retry-after": "4" } },
  ])("ends with the signal's reason when stopped during %j", async (reply) => {
    const { chat } = await setUp([reply]);
    const signal = AbortSignal.timeout(150);
    expect(await failureOf(chat.complete(ask({ signal })))).toBe(signal.reason);
  });

  it("is bridged by the fallback, which a bad request never reaches", async () => {
    const { chat, fake } = await setUp([down, "spare", { status: 400 }], { MULL_FALLBACK_MODEL: "spare" });
    expect((await chat.complete(ask())).usage.model).toBe("spare");
    await expect(chat.complete(ask())).rejects.toMatchObject({ kind: "rejected" });
    expect(fake.requests.map(({ body }) => body.model)).toEqual(["main", "spare", "main"]);
  });

  it("stays an outage when the fallback refuses", async () => {
    const { chat } = await setUp([down, { status: 401 }], {
      MULL_FALLBACK_MODEL: "spare",
      MULL_FALLBACK_API_KEY: "k",
    });
    const message = expect.stringMatching(/HTTP 503.*MULL_FALLBACK_API_KEY/);
    await expect(chat.complete(ask())).rejects.toMatchObject({ kind: "unavailable", message });
  });
});

describe("the circuit", () => {
  async function opened() {
    vi.useFakeTimers({ toFake: ["Date"] });
    const models = await setUp([down, down, down], { MULL_REVIEW_MODEL: "main" });
    for (let count = 0; count < 3; count++) await failureOf(models.chat.complete(ask()));
    return models;
  }

  it("opens for every user of the model, and closes when it is back", async () => {
    const { chat, review, fake } = await opened();
    await expect(review.complete(ask())).rejects.toMatchObject({ kind: "unavailable", retryAfterMs: 5000 });
    expect(fake.requests).toHaveLength(3);
    vi.advanceTimersByTime(5000);
    const replies = await Promise.all([chat.complete(ask()), review.complete(ask())]);
    expect(replies.map((reply) => reply.message.text)).toEqual(["ok", "ok"]);
  });

  it("keeps nobody waiting behind a trial that hangs", async () => {
    const { chat, fake } = await opened();
    fake.script = () => ({ hang: true });
    vi.advanceTimersByTime(5000);
    const stop = new AbortController();
    const trial = failureOf(chat.complete(ask({ signal: stop.signal })));
    await expect(chat.complete(ask())).rejects.toMatchObject({ kind: "unavailable" });
    stop.abort();
    await trial;
  });

  it("stays closed for refusals", async () => {
    const { chat } = await setUp(Array(4).fill({ status: 400 }));
    for (let count = 0; count < 4; count++) await failureOf(chat.complete(ask()));
    expect((await chat.complete(ask())).message.text).toBe("ok");
  });
});

describe("listing models", () => {
  it("gives sorted names, or says what is wrong", async () => {
    const fake = await serve();
    Object.assign(fake, { models: ["b", "a"], key: KEY });
    const list = (apiKey?: string, baseUrl = fake.url) => listModels({ baseUrl, apiKey });
    expect(await list(KEY)).toEqual(["a", "b"]);
    await expect(list("wrong")).rejects.toThrow("refused the key. Set OPENAI_API_KEY");
    await expect(list()).rejects.toThrow("needs a key");
    await expect(list("sk-…")).rejects.toThrow("Paste it again");
    await expect(list(KEY, fake.url.replace("/v1", ""))).rejects.toThrow("ends in /v1");
    await expect(list(KEY, "no address")).rejects.toThrow("starts with http");
    await fake.close();
    await expect(list(KEY)).rejects.toMatchObject({ kind: "unavailable" });
  });
});
