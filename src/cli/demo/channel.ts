import { EventEmitter, once } from "node:events";
import type { Outgoing } from "../../chat/channel.ts";
import { type LocalChannel, localChannel } from "../local-channel.ts";

const TIMEOUT_MS = 10_000;

export interface DemoChannel extends LocalChannel {
  /** Mull's next message. They wait in line, so that the story sets the pace. */
  next(): Promise<Outgoing>;
}

export function createDemoChannel(): DemoChannel {
  const events = new EventEmitter();
  const unread: Outgoing[] = [];
  const you = { address: { chat: "demo" }, sender: { id: "you", name: "You" } };
  return {
    ...localChannel("demo", you, (message) => {
      unread.push(message);
      events.emit("message");
    }),
    async next() {
      for (;;) {
        const message = unread.shift();
        if (message) return message;
        await once(events, "message", { signal: AbortSignal.timeout(TIMEOUT_MS) });
      }
    },
  };
}
