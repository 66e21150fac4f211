import { EventEmitter, once } from "node:events";
import type { Channel, ChannelHost, Outgoing } from "../../chat/channel.ts";

const PATIENCE_MS = 10_000;

export interface DemoChannel extends Channel {
  say(text: string): Promise<void>;
  /** Mull's next message. They wait in line, so that the story sets the pace. */
  next(): Promise<Outgoing>;
}

export function createDemoChannel(): DemoChannel {
  const events = new EventEmitter();
  const unread: Outgoing[] = [];
  let host: ChannelHost | undefined;
  let serial = 0;

  return {
    name: "demo",
    async start(given) {
      host = given;
      return "The demo is connected.";
    },
    async stop() {},
    health: () => ({ ok: true }),
    preview: () => ({ progress(): void {}, text() {}, end() {} }),
    parts: (_address, message) => [
      async () => {
        unread.push(message);
        events.emit("message");
        return String(++serial);
      },
    ],
    async say(text) {
      const sender = { id: "you", name: "You" };
      await host?.receive([
        { id: String(++serial), address: { chat: "demo" }, sender, content: { kind: "message", text } },
      ]);
    },
    async next() {
      for (;;) {
        const message = unread.shift();
        if (message) return message;
        await once(events, "message", { signal: AbortSignal.timeout(PATIENCE_MS) });
      }
    },
  };
}
