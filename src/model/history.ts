import { hash, randomUUID } from "node:crypto";
import type { Message, ToolCall } from "./model.ts";

export function isJsonObject(text: string): boolean {
  try {
    JSON.parse(text);
    return text.trimStart().startsWith("{");
  } catch {
    return false;
  }
}

/** Servers check the names and arguments of past calls, so one malformed call would fail every later request. */
function safeCall({ id, name, arguments: json }: ToolCall): ToolCall {
  return { id, name: name.replace(/[^\w-]/g, "_").slice(0, 64), arguments: isJsonObject(json) ? json : "{}" };
}

/** Nine letters and digits is the only form that Mistral takes. */
export function shortCallId(id: string): string {
  return /^[a-z\d]{9}$/i.test(id) ? id : hash("sha256", id).slice(0, 9);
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

/** What a provider is sent. Strict chat templates refuse an empty answer, and two turns in a row from one side. */
export function historyFor(provider: string, messages: Message[]): Message[] {
  const turns: Message[] = [];
  for (const message of messages) {
    if (message.role === "assistant" && !message.text && message.calls.length === 0) continue;
    const merged = merge(turns.at(-1), message);
    if (merged) turns.pop();
    turns.push(merged ?? message);
  }
  return turns.map((turn) => {
    if (turn.role !== "assistant") return turn;
    const replay = turn.replay?.provider === provider ? turn.replay : undefined;
    return { ...turn, calls: turn.calls.map(safeCall), replay };
  });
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
