import { newId } from "../base/id.ts";
import type { LiveEvent, LiveEvents } from "../server/events.ts";
import type { Cluster } from "../store/cluster.ts";

/** With every character escaped twice, a piece still fits one notification. */
const PIECE_CHARS = 1000;
/** A preview holds the whole reply so far, so most can be left out. */
const PREVIEW_EVERY_MS = 100;

type Piece = [event: string, index: number, count: number, text: string];

/** Carries a web chat's events to its pages on every node. */
export function eventsAcrossNodes(cluster: Cluster): LiveEvents {
  const previews = new Map<string, { event: LiveEvent; timer: NodeJS.Timeout }>();

  function send(topic: string, event: LiveEvent): void {
    const [id, text] = [newId(), JSON.stringify(event)];
    const count = Math.ceil(text.length / PIECE_CHARS);
    for (let index = 0; index < count; index++) {
      const piece: Piece = [id, index, count, text.slice(index * PIECE_CHARS, (index + 1) * PIECE_CHARS)];
      cluster.publish(`chat ${topic}`, JSON.stringify(piece));
    }
  }

  function sendPreview(topic: string): void {
    const waiting = previews.get(topic);
    if (!waiting) return;
    clearTimeout(waiting.timer);
    previews.delete(topic);
    send(topic, waiting.event);
  }

  return {
    publish(topic, event): void {
      if (event.type === "preview") {
        const timer = previews.get(topic)?.timer ?? setTimeout(sendPreview, PREVIEW_EVERY_MS, topic).unref();
        previews.set(topic, { event, timer });
        return;
      }
      sendPreview(topic);
      send(topic, event);
    },
    subscribe(topic, listener): () => void {
      let latest = { id: "", pieces: [] as string[] };
      return cluster.subscribe(`chat ${topic}`, (message) => {
        const [id, index, count, text]: Piece = JSON.parse(message);
        if (count === 1) return listener(JSON.parse(text));
        if (index === 0) latest = { id, pieces: [] };
        if (id === latest.id && latest.pieces.push(text) === count)
          listener(JSON.parse(latest.pieces.join("")));
      });
    },
  };
}
