import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { MAIN_SETTINGS, OPENAI_URL } from "../../src/model/endpoint.ts";
import { chatBody } from "../../src/model/openai/chat-request.ts";
import { VisibleText } from "../../src/model/visible-text.ts";
import { chunk } from "../support/fakes/model.ts";
import { ask, following, modelsAt, serve, setUp } from "./support.ts";

const read = { name: "read", description: "Reads.", parameters: { type: "object" } };
const stream = (...deltas: object[]) => ({ chunks: [...deltas.map((d) => chunk(d)), chunk({}, "stop")] });
const call = (fields: object, name: string | undefined, json: unknown) => ({
  tool_calls: [{ ...fields, function: { name, arguments: json } }],
});

describe.each(["chat", "responses"])("the %s API", (api) => {
  const settings = { MULL_MODEL_API: api };

  it("streams text and reports usage", async () => {
    const { chat, fake } = await setUp([{ text: "Hi there", reasoning: "secret" }], settings);
    const seen = new Set();
    const reply = await chat.complete(ask({ onProgress: (text) => seen.add(text) }));
    expect([...seen].filter(Boolean)).toEqual(["Hi t", "Hi there"]);
    expect(reply).toMatchObject({ message: { text: "Hi there", calls: [] }, truncated: false });
    expect(reply.usage).toMatchObject({ model: "main", inputTokens: Math.ceil(fake.requests[0]!.size / 4) });
  });

  it("replays reasoning after a restart, and only to the model that made it", async () => {
    const answer = { reasoning: "private-thought", calls: [{ name: "read", args: { path: "a" } }] };
    const { chat, fake } = await setUp([answer], settings);
    const other = await serve();
    const { message } = await chat.complete(ask({ tools: [read] }));
    expect(message).toMatchObject({ text: "", calls: [{ name: "read", arguments: '{"path":"a"}' }] });
    await modelsAt(fake.url, settings).chat.complete(following(message));
    await modelsAt(fake.url, { ...settings, MULL_MODEL: "other" }).chat.complete(following(message));
    await modelsAt(other.url, settings).chat.complete(following(message));
    const later = [...fake.requests.slice(1), ...other.requests];
    expect(later.map(({ body }) => JSON.stringify(body).includes("private-thought"))).toEqual([
      true,
      false,
      false,
    ]);
  });

  it("hands malformed arguments to the caller but never back to the server", async () => {
    const answer = { reasoning: "hm", calls: [{ name: "read", args: '{"path": oops' }] };
    const { chat, fake } = await setUp([answer], settings);
    const { message } = await chat.complete(ask());
    expect(message.calls[0]!.arguments).toBe('{"path": oops');
    await chat.complete(following(message));
    expect(JSON.stringify(fake.requests[1]!.body)).not.toContain("oops");
  });

  it("never sends back a tool name that a server would refuse", async () => {
    const { chat, fake } = await setUp([{ calls: [{ name: "functions.read file", args: {} }] }], settings);
    await chat.complete(following((await chat.complete(ask())).message));
    expect(JSON.stringify(fake.requests[1]!.body)).toContain('"name":"functions_read_file"');
  });

  it("marks an answer that hit the token limit", async () => {
    const { chat } = await setUp([{ text: "Once upon", finish: "length" }], settings);
    expect((await chat.complete(ask())).truncated).toBe(true);
  });

  it("asks again when the stream is cut", async () => {
    const { chat } = await setUp([{ cut: true }, "whole"], settings);
    expect((await chat.complete(ask())).message.text).toBe("whole");
  });

  it("sends images as data addresses", async () => {
    const { chat, fake } = await setUp([], settings);
    const images = [{ mime: "image/png", base64: "AAAA" }];
    await chat.complete(ask({ messages: [{ role: "user", text: "see", images }] }));
    expect(fake.requests[0]!.lastUser).toBe("see");
    expect(JSON.stringify(fake.requests[0]!.body)).toContain("data:image/png;base64,AAAA");
  });
});

describe("requests", () => {
  it("hold nothing needless, and roles alternate", async () => {
    const { chat, fake } = await setUp();
    const user = (text: string) => ({ role: "user" as const, text });
    const said = (text: string) => ({ role: "assistant" as const, text, calls: [] });
    await chat.complete(ask({ messages: [user("a"), said(""), user("b"), said("c"), said("d"), user("e")] }));
    expect(fake.requests[0]!.body).toEqual({
      model: "main",
      messages: [
        { role: "system", content: "Be brief." },
        { role: "user", content: "a\n\nb" },
        { role: "assistant", content: "c\n\nd" },
        { role: "user", content: "e" },
      ],
      stream: true,
      stream_options: { include_usage: true },
    });
  });

  it("ask the Responses API to store nothing", async () => {
    const { chat, fake } = await setUp([], { MULL_MODEL_API: "responses" });
    await chat.complete(ask({ tools: [read] }));
    expect(fake.requests[0]!.body).toMatchObject({ store: false, tools: [{ name: "read", strict: false }] });
  });

  it.each([
    ["chat", "Extra inputs are not permitted: stream_options", "stream_options", undefined],
    ["chat", "Function tools with reasoning_effort are not supported", "reasoning_effort", "none"],
    ["responses", "Encrypted content is not supported with this model.", "include", undefined],
  ])("adapt for good when %s answers: %s", async (api, error, field, value) => {
    const fake = await serve(({ body }) => (body[field] === value ? "ok" : { status: 400, error }));
    const { chat } = modelsAt(fake.url, { MULL_MODEL_API: api });
    await chat.complete(ask());
    await chat.complete(ask());
    expect(fake.requests).toHaveLength(3);
  });

  it("adapt to Mistral's rules for call ids and the order of roles", async () => {
    const fake = await serve(({ body: { messages } }) => {
      const roles = messages.map(({ role }: any) => role).join();
      if (roles.includes("tool,user"))
        return { status: 400, error: "Unexpected role 'user' after role 'tool'" };
      const id = messages[3].tool_call_id;
      const error = `Tool call id was ${id} but must be a-z, A-Z, 0-9, with a length of 9.`;
      return /^[a-zA-Z0-9]{9}$/.test(id) ? "ok" : { status: 400, error };
    });
    const calls = [{ id: "call_of_another_provider", name: "read", arguments: "{}" }];
    const request = following({ role: "assistant", text: "", calls });
    request.messages.push({ role: "user", text: "and one more thing" });
    const { chat } = modelsAt(fake.url);
    expect((await chat.complete(request)).message.text).toBe("ok");
    await chat.complete(request);
    expect(fake.requests).toHaveLength(4);
    expect(fake.requests[3]!.body).toEqual(fake.requests[2]!.body);
  });

  it("carry what each provider needs", () => {
    const request = following({
      role: "assistant",
      text: "",
      calls: [{ id: "a", name: "read", arguments: "{}" }],
    });
    const body = (baseUrl: string, model = "m"): any =>
      chatBody({ baseUrl, model, api: "chat", apiKey: "k", settings: MAIN_SETTINGS }, request, []);
    expect(body(OPENAI_URL).prompt_cache_key).toMatch(/^[\w-]{22}$/);
    expect(body("https://api.deepseek.com").messages[2].reasoning_content).toBe("");
    const gemini = body("https://generativelanguage.googleapis.com/v1beta/openai");
    expect(gemini.messages[2].tool_calls[0].extra_content.google.thought_signature).toMatch(/^skip/);
    const marks = (model: string) =>
      JSON.stringify(body("https://openrouter.ai/api/v1", model)).match(/ephemeral/g);
    expect(marks("anthropic/claude")).toHaveLength(2);
    expect(marks("qwen/qwen")).toBeNull();
  });
});

describe("chat completion streams", () => {
  const [a, b] = ['{"n":1}', '{"n":2}'];
  it.each(
    Object.entries({
      "with no index or id": [call({}, "read", a), call({}, "read", b)],
      "with no index, in fragments": [
        call({ id: "x" }, "read", '{"n"'),
        call({}, undefined, ":1}"),
        call({ id: "y" }, "read", b),
      ],
      "all at index 0": [call({ index: 0, id: "x" }, "read", a), call({ index: 0, id: "y" }, "read", b)],
      "with one id": [call({ index: 0, id: "x" }, "read", a), call({ index: 1, id: "x" }, "read", b)],
      "as objects": [call({ index: 0 }, "read", { n: 1 }), call({ index: 1 }, "read", { n: 2 })],
      "interleaved, repeating the name": [
        call({ index: 0 }, "read", '{"n"'),
        call({ index: 1 }, "read", b),
        call({ index: 0 }, "read", ":1}"),
      ],
    }),
  )("keep apart calls sent %s", async (_, deltas) => {
    const { chat } = await setUp([stream(...deltas)]);
    const { calls } = (await chat.complete(ask())).message;
    expect(calls.map((made) => made.arguments)).toEqual([a, b]);
    expect(new Set(calls.map((made) => made.id).filter(Boolean)).size).toBe(2);
  });

  it("replace an id that the conversation has used", async () => {
    const answer = { calls: [{ name: "ls", args: "", id: "call_0" }] };
    const { chat } = await setUp([answer, answer]);
    const { message } = await chat.complete(following((await chat.complete(ask())).message));
    expect(message.calls).toEqual([{ id: expect.stringMatching(/^\w{9}$/), name: "ls", arguments: "{}" }]);
  });

  it("replay signatures, reasoning details and empty reasoning", async () => {
    const extra_content = { google: { thought_signature: "sig" } };
    const detail = (fields: object) => ({
      reasoning_details: [{ type: "reasoning.text", index: 0, ...fields }],
    });
    const { chat, fake } = await setUp([
      stream(
        detail({ text: "a" }),
        detail({ text: "b" }),
        detail({ signature: "s" }),
        call({ extra_content }, "ls", a),
      ),
      "ok",
      stream({ reasoning_content: "" }, call({}, "ls", a)),
    ]);
    await chat.complete(following((await chat.complete(ask())).message));
    await chat.complete(following((await chat.complete(ask())).message));
    expect(fake.requests[1]!.body.messages[2]).toMatchObject({
      ...detail({ text: "ab", signature: "s" }),
      tool_calls: [{ extra_content }],
    });
    expect(fake.requests[3]!.body.messages[2].reasoning_content).toBe("");
  });

  it.each([{ prompt_tokens_details: { cached_tokens: 7 } }, { prompt_cache_hit_tokens: 7 }])(
    "end at a closing usage chunk and read its %o",
    async (cached) => {
      const usage = { prompt_tokens: 9, completion_tokens: 2, ...cached };
      const { chat } = await setUp([{ chunks: [chunk({ content: "hi" }), { choices: [], usage }] }]);
      const reply = await chat.complete(ask());
      expect(reply.usage).toEqual({ model: "main", inputTokens: 9, cachedTokens: 7, outputTokens: 2 });
    },
  );

  it("estimate usage that is not reported", async () => {
    const { chat } = await setUp([stream({ content: "x".repeat(4000) })]);
    expect((await chat.complete(ask())).usage.outputTokens).toBeCloseTo(1000, -2);
  });

  it.each([
    [[]],
    [[{ error: { code: 502, message: "Provider down" } }]],
    [[chunk({}, "error")]],
    [["{broken"]],
  ])("are not trusted when they end with %j", async (ending) => {
    const { chat } = await setUp([{ chunks: [chunk({ content: "half" }), ...ending] }, "whole"]);
    expect((await chat.complete(ask())).message.text).toBe("whole");
  });
});

describe("reasoning inside the text", () => {
  it("is never visible, however the stream is split", async () => {
    const said = fc.constantFrom("Hi ", "a < b", "\n", " `<think>` ", "\n```\n</think>\n```\n", "<b>");
    const thought = fc.constantFrom("<think>SECRET `</think>", "<Thinking>\nSECRET\n</Thinking>");
    const property = fc.property(
      fc.array(fc.oneof(said, thought)),
      fc.iterator(fc.nat(9), { minLength: Infinity }),
      (parts, sizes) => {
        const expected = parts
          .filter((part) => !part.includes("SECRET"))
          .join("")
          .trimStart();
        const visible = new VisibleText();
        for (const rest = [...parts.join("")]; rest.length > 0; ) {
          visible.push(rest.splice(0, sizes.next().value + 1).join(""));
          expect(expected.startsWith(visible.text)).toBe(true);
        }
        expect(visible.end()).toBe(expected);
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 300 });
  });

  it("stays hidden when its block never closes", async () => {
    const { chat } = await setUp([{ text: "<think>SECRET", finish: "length" }]);
    expect((await chat.complete(ask())).message.text).toBe("");
  });

  it("is dropped when only its end is marked, and held back from then on", async () => {
    const answer = stream({ content: "SECRET" }, { content: "</think>\n\nHi" });
    const { chat } = await setUp([answer, answer]);
    expect((await chat.complete(ask())).message.text).toBe("Hi");
    const seen = new Set();
    await chat.complete(ask({ onProgress: (text) => seen.add(text) }));
    expect([...seen]).toEqual(["", "Hi"]);
  });
});
