import { useEffect } from "preact/hooks";
import { api } from "../../api/client.ts";
import type { ChatMessage, Me } from "../../api/types.ts";
import { useLoad } from "../../lib/use-load.ts";
import { callsOf, type ToolCall } from "../../ui/tool-call.tsx";

const LATEST_STEPS = 100;

async function latestCalls({ space, account }: Me): Promise<ToolCall[]> {
  const { items } = await api("conversations", { space });
  const chat = items.find((item) => item.channel === "web" && item.account === account);
  if (!chat) return [];
  const messages = (
    await api("messages", { space, id: chat.id, query: { limit: LATEST_STEPS } })
  ).items.reverse();
  return messages.flatMap((message) => callsOf(message, messages));
}

/** Gives the tool calls that led to a message: those made since the one before it. */
export function useCalls(me: Me, messages: ChatMessage[]): (message: ChatMessage) => ToolCall[] {
  const { data: calls = [], reload } = useLoad(() => latestCalls(me), []);
  const replies = messages.filter(({ from }) => from === "mull");
  const lastReply = replies.at(-1)?.id;
  useEffect(() => void (lastReply && reload()), [lastReply]);
  return (message) => {
    if (message.from !== "mull") return [];
    const since = (replies[replies.indexOf(message) - 1] ?? messages[0])?.at ?? 0;
    return calls.filter(({ at }) => at > since && at <= message.at);
  };
}
