import { createHash, randomUUID } from "node:crypto";
import type { OpenAI } from "openai";
import { isOpenAi, type Target } from "./endpoint.ts";
import type { AssistantMessage, Image, Message, ModelRequest, ToolCall } from "./model.ts";

/** Something in a request that some servers or models refuse, or demand. */
export type Quirk =
  "no-stream-options" | "no-encrypted-reasoning" | "no-reasoning" | "short-call-ids" | "no-user-after-tool";

/** One of the two APIs. */
export interface Protocol {
  open(
    client: OpenAI,
    target: Target,
    request: ModelRequest,
    quirks: readonly Quirk[],
  ): Promise<AsyncIterable<unknown>>;
  reader(request: ModelRequest): StreamReader;
  /** The complaint that gives each quirk away. */
  quirks: [Quirk, RegExp][];
}

/** Gathers one streamed answer. */
export interface StreamReader {
  /** Takes an event and returns the text that it adds. */
  read(event: unknown): string;
  /** Unset until the provider has said that the answer is over. */
  ending: "complete" | "truncated" | "filtered" | undefined;
  tokens: { input?: number | null; cached?: number | null; output?: number | null };
  result(): { calls: ToolCall[]; replay: unknown };
}

function digest(text: string): string {
  return createHash("sha256").update(text).digest("base64url").slice(0, 22);
}

/** Who can take a message's reasoning back. Encrypted reasoning is tied to the account as well. */
export function providerOf({ api, baseUrl, model, apiKey }: Target): string {
  return digest([api, baseUrl, model, api === "responses" ? apiKey : ""].join("\n"));
}

export function replayFor(provider: string, { replay }: AssistantMessage): unknown {
  return replay?.provider === provider ? replay.data : undefined;
}

/** Strict servers refuse a parameter that they do not know, so only OpenAI gets this one. */
export function cacheParameter(target: Target, request: ModelRequest): { prompt_cache_key?: string } {
  return isOpenAi(target) ? { prompt_cache_key: digest(request.cacheKey) } : {};
}

export function dataUrl({ mime, base64 }: Image): string {
  return `data:${mime};base64,${base64}`;
}

export function isJsonObject(text: string): boolean {
  try {
    JSON.parse(text);
    return text.trimStart().startsWith("{");
  } catch {
    return false;
  }
}

/** Servers check the names and arguments of past calls, so one malformed call would fail every later request. */
export function safeCall({ name, arguments: json }: ToolCall): Omit<ToolCall, "id"> {
  return { name: name.replace(/[^\w-]/g, "_").slice(0, 64), arguments: isJsonObject(json) ? json : "{}" };
}

/** Nine letters and digits is the only form that Mistral takes. */
export function shortCallId(id: string): string {
  return /^[a-z\d]{9}$/i.test(id) ? id : createHash("sha256").update(id).digest("hex").slice(0, 9);
}

/** Some servers send no ids, or count from zero in every answer. */
export function repairCalls<Call extends ToolCall>(calls: Call[], history: Message[]): Call[] {
  if (calls.length === 0) return calls;
  const past = history.flatMap((message) => (message.role === "tool" ? [message.callId] : []));
  const taken = new Set(["", ...past]);
  return calls.map((call) => {
    const id = taken.has(call.id) ? shortCallId(randomUUID()) : call.id;
    taken.add(id);
    return {
      ...call,
      id,
      name: call.name || "unnamed",
      arguments: call.arguments.trim() ? call.arguments : "{}",
    };
  });
}

/** Strict chat templates refuse an empty answer, and two turns in a row from one side. */
export function alternate(messages: Message[]): Message[] {
  const turns: Message[] = [];
  for (const message of messages) {
    if (message.role === "assistant" && !message.text && message.calls.length === 0) continue;
    const merged = merge(turns.at(-1), message);
    if (merged) turns.pop();
    turns.push(merged ?? message);
  }
  return turns;
}

function merge(first: Message | undefined, second: Message): Message | undefined {
  if (first?.role !== second.role) return undefined;
  const text = first.text && second.text ? `${first.text}\n\n${second.text}` : first.text || second.text;
  if (first.role === "user" && second.role === "user") {
    return { role: "user", text, images: [...(first.images ?? []), ...(second.images ?? [])] };
  }
  if (first.role === "assistant" && second.role === "assistant" && first.calls.length === 0) {
    return { ...second, text, replay: second.replay ?? first.replay };
  }
  return undefined;
}
