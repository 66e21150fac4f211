import { EventEmitter } from "node:events";
import type { ChatEvent } from "./contract/shapes.ts";

/** `stored` says only that there is something new to read, so losing an event loses no message. */
export type LiveEvent = Exclude<ChatEvent, { type: "message" }> | { type: "stored" };

/** Carries what happens in a web chat to its open pages. A topic is a conversation's id. */
export interface LiveEvents {
  publish(topic: string, event: LiveEvent): void;
  /** Returns the function that unsubscribes. */
  subscribe(topic: string, listener: (event: LiveEvent) => void): () => void;
}

export function eventsInProcess(): LiveEvents {
  const emitter = new EventEmitter().setMaxListeners(0);
  return {
    publish: (topic, event) => void emitter.emit(topic, event),
    subscribe(topic, listener) {
      emitter.on(topic, listener);
      return () => void emitter.off(topic, listener);
    },
  };
}
