import type { OpenAI } from "openai";
import * as z from "zod";
import { isAt, type Target } from "../endpoint.ts";
import { shortCallId } from "../history.ts";
import type { AssistantMessage, ModelRequest, UserMessage } from "../model.ts";
import { cacheParameter, dataUrl } from "./stream.ts";

export type Quirk = "no-stream-options" | "no-reasoning" | "short-call-ids" | "no-user-after-tool";

type WireMessage = OpenAI.ChatCompletionMessageParam;
type Body = OpenAI.ChatCompletionCreateParamsStreaming;

const replaySchema = z.object({
  /** Reasoning, under the names that the provider gave it. */
  fields: z.record(z.string(), z.unknown()),
  /** Each call's `extra_content`, by call id. */
  extras: z.record(z.string(), z.unknown()),
});

/** Gemini refuses an unsigned call, and takes this value for one that another model made. */
const FOREIGN_SIGNATURE = { google: { thought_signature: "skip_thought_signature_validator" } };
/** Mistral's models take only an answer after a tool's result, and no empty one. */
const INTERRUPTED: WireMessage = { role: "assistant", content: "[Interrupted]" };

export function chatBody(target: Target, request: ModelRequest, quirks: Quirk[]): Body {
  const idOf = quirks.includes("short-call-ids") ? shortCallId : String;
  const messages: WireMessage[] = request.system ? [{ role: "system", content: request.system }] : [];
  for (const message of request.messages) {
    const interrupts = message.role === "user" && messages.at(-1)?.role === "tool";
    if (interrupts && quirks.includes("no-user-after-tool")) messages.push(INTERRUPTED);
    if (message.role === "user") messages.push(userMessage(message));
    else if (message.role === "assistant") messages.push(assistantMessage(message, target, idOf));
    else messages.push({ role: "tool", tool_call_id: idOf(message.callId), content: message.text });
  }
  if (target.model.includes("anthropic/") && isAt(target, "openrouter.ai")) {
    markForCache(messages[0]);
    markForCache(messages.at(-1));
  }
  const tools = request.tools.map(({ name, description, parameters }) => ({
    type: "function" as const,
    function: { name, description, parameters },
  }));
  return {
    model: target.model,
    messages,
    ...(tools.length > 0 && { tools }),
    stream: true,
    ...(!quirks.includes("no-stream-options") && { stream_options: { include_usage: true } }),
    ...(quirks.includes("no-reasoning") && { reasoning_effort: "none" }),
    ...cacheParameter(target, request),
  };
}

function userMessage({ text, images = [] }: UserMessage): WireMessage {
  if (images.length === 0) return { role: "user", content: text };
  const pictures = images.map((image) => ({
    type: "image_url" as const,
    image_url: { url: dataUrl(image) },
  }));
  return { role: "user", content: text ? [{ type: "text", text }, ...pictures] : pictures };
}

function assistantMessage(
  message: AssistantMessage,
  target: Target,
  idOf: (id: string) => string,
): WireMessage {
  const replay = message.replay && replaySchema.safeParse(message.replay.data).data;
  const unsigned = isAt(target, "generativelanguage.googleapis.com") ? FOREIGN_SIGNATURE : undefined;
  const calls = message.calls.map(({ id, ...call }) => ({
    id: idOf(id),
    type: "function" as const,
    function: call,
    extra_content: replay ? replay.extras[id] : unsigned,
  }));
  return {
    role: "assistant",
    content: message.text || null,
    // DeepSeek demands the field even where there was no reasoning.
    ...(isAt(target, "deepseek.com") && { reasoning_content: "" }),
    ...replay?.fields,
    ...(calls.length > 0 && { tool_calls: calls }),
  };
}

/** Anthropic's models cache only up to a marked part. */
function markForCache(message: WireMessage | undefined): void {
  if (typeof message?.content !== "string" || !message.content) return;
  const part = { type: "text" as const, text: message.content, cache_control: { type: "ephemeral" } };
  message.content = [part];
}
