import type { Message } from "../model/model.ts";

export const OUTCOME_UNKNOWN = "this call was interrupted, and its outcome is unknown.";

/** Strict APIs refuse a call without its result right behind it, and a result without its call. */
export function withCompletePairs(messages: Message[]): Message[] {
  const paired: Message[] = [];
  let open = new Map<string, number>();
  for (const message of messages) {
    if (message.role === "tool") {
      const slot = open.get(message.callId);
      if (slot !== undefined) paired[slot] = message;
      open.delete(message.callId);
      continue;
    }
    paired.push(message);
    if (message.role !== "assistant" || message.calls.length === 0) continue;
    open = new Map();
    for (const { id } of message.calls) {
      open.set(id, paired.length);
      paired.push({ role: "tool", callId: id, text: `Error: ${OUTCOME_UNKNOWN}` });
    }
  }
  return paired;
}
