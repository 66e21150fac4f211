import { createParser } from "eventsource-parser";
import { send } from "./client.ts";
import type { ChatEvent } from "./types.ts";

export type StreamEvent = ChatEvent | { type: "connection"; isOnline: boolean };

const RETRY_MS = 2000;

/** Follows the chat from a message on, across restarts of the server. `EventSource` could not carry a pasted key. */
export async function followChat(
  after: number,
  signal: AbortSignal,
  onEvent: (event: StreamEvent) => void,
): Promise<void> {
  async function read(): Promise<void> {
    const { body } = await send("chatEvents", { query: { after }, signal });
    if (!body) return;
    onEvent({ type: "connection", isOnline: true });
    const parser = createParser({
      onEvent({ data }) {
        const event = JSON.parse(data) as ChatEvent;
        if (event.type === "message") after = event.message.id;
        onEvent(event);
      },
    });
    await body.pipeThrough(new TextDecoderStream()).pipeTo(new WritableStream({ write: parser.feed }));
  }

  while (!signal.aborted) {
    // However the stream ends, the person sees that it did and it is tried again.
    await read().catch(() => {});
    onEvent({ type: "connection", isOnline: false });
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}
