import type { OpenAI } from "openai";
import { plural } from "../text/strings.ts";
import { chatCompletions } from "./chat-completions.ts";
import { connect, type Target } from "./endpoint.ts";
import { classify, complaintIn, unavailable } from "./failures.ts";
import {
  type AssistantMessage,
  type Model,
  ModelError,
  type ModelReply,
  type ModelRequest,
} from "./model.ts";
import { responses } from "./responses.ts";
import { VisibleText } from "./visible-text.ts";
import { type Protocol, providerOf, type Quirk, type StreamReader } from "./wire.ts";

/** Node's fetch gives up after this much silence whatever is asked of it. */
const LONGEST_SILENCE_SECONDS = 300;
const CHARACTERS_PER_TOKEN = 4;

/** One model at one endpoint, with no retries. It learns what its server refuses as it goes. */
export class RemoteModel implements Model {
  readonly name: string;
  private readonly target: Target;
  private readonly protocol: Protocol;
  private readonly silenceSeconds: number;
  private client: OpenAI | undefined;
  private quirks: readonly Quirk[] = [];
  private startsInThought = false;

  constructor(target: Target, silenceSeconds: number) {
    this.name = target.model;
    this.target = target;
    this.protocol = target.api === "responses" ? responses : chatCompletions;
    this.silenceSeconds = Math.min(silenceSeconds, LONGEST_SILENCE_SECONDS);
  }

  async complete(request: ModelRequest): Promise<ModelReply> {
    let quirks = this.quirks;
    for (;;) {
      try {
        const reply = await this.attempt(request, quirks);
        this.quirks = quirks;
        return reply;
      } catch (error) {
        request.signal.throwIfAborted();
        const failure = classify(error, this.target, request);
        const complaint = complaintIn(error);
        const found = this.protocol.quirks.find(
          ([quirk, sign]) => !quirks.includes(quirk) && sign.test(complaint),
        );
        if (failure.kind !== "rejected" || !found) throw failure;
        quirks = [...quirks, found[0]];
      }
    }
  }

  private async attempt(request: ModelRequest, quirks: readonly Quirk[]): Promise<ModelReply> {
    request.signal.throwIfAborted();
    this.client ??= connect(this.target, LONGEST_SILENCE_SECONDS * 1000);
    const reader = this.protocol.reader(request);
    const visible = new VisibleText();
    // Not AbortSignal.any, which leaks on Node 20 when the caller's signal lives long.
    const controller = new AbortController();
    const abort = (): void => controller.abort();
    const silence = setTimeout(abort, this.silenceSeconds * 1000);
    request.signal.addEventListener("abort", abort);
    try {
      const { signal } = controller;
      for await (const event of await this.protocol.open(
        this.client,
        this.target,
        { ...request, signal },
        quirks,
      )) {
        silence.refresh();
        visible.push(reader.read(event));
        request.onProgress?.(this.startsInThought && !visible.startedInThought ? "" : visible.text);
      }
    } catch (error) {
      // After the ending only the usage can be lost, which is not worth a second answer.
      if (!reader.ending && !controller.signal.aborted) throw error;
    } finally {
      clearTimeout(silence);
      request.signal.removeEventListener("abort", abort);
    }

    // The SDK ends an aborted stream as if it were whole.
    request.signal.throwIfAborted();
    if (reader.ending) return this.replyFrom(reader, visible, request);
    const what = controller.signal.aborted
      ? `sent nothing for ${plural(this.silenceSeconds, "second")}. If it is only slow, raise MULL_MODEL_TIMEOUT_SECONDS`
      : `ended its answer early. If it always does, check ${this.target.settings.url}`;
    throw unavailable(this.target, what);
  }

  private replyFrom(reader: StreamReader, visible: VisibleText, request: ModelRequest): ModelReply {
    const { ending, tokens } = reader;
    const { calls, replay } = reader.result();
    const text = visible.end();
    this.startsInThought ||= visible.startedInThought;
    if (ending === "filtered" && !text) {
      throw new ModelError("rejected", "The provider's content filter blocked the answer. Try other words.");
    }
    const message: AssistantMessage = { role: "assistant", text, calls };
    if (replay) message.replay = { provider: providerOf(this.target), data: replay };
    const usage = {
      model: this.name,
      inputTokens: tokens.input || estimateTokens([request.system, request.tools, request.messages]),
      cachedTokens: tokens.cached ?? 0,
      outputTokens: tokens.output || estimateTokens(message),
    };
    return { message, usage, truncated: ending !== "complete" };
  }
}

function estimateTokens(value: unknown): number {
  const json = JSON.stringify(value, (key, part) => (key === "base64" ? undefined : part));
  return Math.ceil(json.length / CHARACTERS_PER_TOKEN);
}
