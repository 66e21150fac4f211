import { randomUUID } from "node:crypto";
import type { Address, Channel, ChannelHost, Outgoing, Sender } from "../chat/channel.ts";

export interface LocalChannel extends Channel {
  say(text: string): Promise<void>;
}

/** A channel for a command that speaks for one person itself, and takes Mull's messages whole. */
export function localChannel(
  name: string,
  from: { address: Address; sender: Sender },
  deliver: (message: Outgoing, to: Address) => unknown,
): LocalChannel {
  let host: ChannelHost | undefined;
  return {
    name,
    async start(given) {
      host = given;
      return "";
    },
    async stop() {},
    health: () => ({ ok: true }),
    preview: () => ({ text() {}, progress() {}, end() {} }),
    parts: (to, message) => [() => Promise.try(deliver, message, to).then(() => randomUUID())],
    say: async (text) => host?.receive([{ id: randomUUID(), ...from, content: { kind: "message", text } }]),
  };
}
