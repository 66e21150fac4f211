import { MessageCircle, SquarePen } from "lucide-preact";
import type { VNode } from "preact";
import { useEffect, useReducer, useRef } from "preact/hooks";
import { api } from "../../api/client.ts";
import { followChat } from "../../api/events.ts";
import type { BodyOf, ChatMessage } from "../../api/types.ts";
import { useAction } from "../../lib/use-action.ts";
import { Button } from "../../ui/button.tsx";
import { Markdown } from "../../ui/markdown.tsx";
import { usePages } from "../../ui/paged.tsx";
import { Badge, Empty, Failure, Loaded, Notice } from "../../ui/states.tsx";
import type { PageProps } from "../props.ts";
import { Composer } from "./composer.tsx";
import { MessageView } from "./message.tsx";
import { advance, IDLE } from "./state.ts";
import { useCalls } from "./use-calls.ts";

export function ChatPage({ me, space }: PageProps): VNode {
  const earlier = usePages((cursor) => api("chatMessages", { query: { cursor } }), []);
  const [chat, dispatch] = useReducer(advance, IDLE);
  const action = useAction();
  const scroller = useRef<HTMLElement>(null);
  const after = earlier.data && (earlier.data.items[0]?.id ?? 0);
  const history = earlier.data?.items.toReversed() ?? [];
  const callsBefore = useCalls(me, [...history, ...chat.messages]);
  const draw = (message: ChatMessage): VNode => (
    <MessageView key={message.id} message={message} calls={callsBefore(message)} space={me.space} />
  );

  useEffect(() => {
    if (after === undefined) return;
    const leaving = new AbortController();
    void followChat(after, leaving.signal, dispatch);
    return () => leaving.abort();
  }, [after]);

  async function say(body: BodyOf<"chatSend">): Promise<void> {
    dispatch({ type: "message", message: await api("chatSend", { body }) });
    scroller.current?.scrollTo(0, 0);
  }

  return (
    <div class="chat">
      <header class="row">
        <h1>Chat</h1>
        <Badge>{me.model}</Badge>
        <Button look="quiet" icon={SquarePen} onClick={() => action.run(() => say({ text: "/new" }))}>
          New topic
        </Button>
      </header>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it */}
      <section ref={scroller} class="chat-scroll" aria-label="Conversation" tabIndex={0}>
        <div class="chat-column stack">
          <Loaded load={earlier}>
            {({ next }) => (
              <>
                {next && <Button onClick={() => action.run(earlier.more)}>Show earlier messages</Button>}
                {history.length + chat.messages.length === 0 && (
                  <Empty icon={MessageCircle} title="What is on your mind?">
                    Ask anything, or say how you like things done. Send /help for the commands.
                  </Empty>
                )}
                {history.map(draw)}
                <div class="stack" role="log">
                  {chat.messages.map(draw)}
                </div>
              </>
            )}
          </Loaded>
          {(chat.isWorking || chat.preview) && (
            <div class="stack tight">
              {chat.preview && <Markdown text={chat.preview} />}
              {(chat.progress || !chat.preview) && <p class="working">{chat.progress || "Thinking…"}</p>}
            </div>
          )}
        </div>
      </section>
      <div class="chat-column stack tight">
        {space !== me.space && <Notice>You chat in your own space, whichever one you are looking at.</Notice>}
        {!chat.isOnline && <Notice tone="warn">The connection was lost. Trying again…</Notice>}
        <Failure error={action.error} />
        <Composer
          space={me.space}
          isWorking={chat.isWorking}
          onSend={say}
          onStop={() => action.run(() => api("chatStop"))}
        />
      </div>
    </div>
  );
}
