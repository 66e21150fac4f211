import { LRUCache } from "lru-cache";
import { MINUTE } from "../base/time.ts";
import type { Inbound } from "./channel.ts";

/** Several, because one person's events can come from a backlog and live at once. */
const MINUTES_KEPT = 4;

interface Minute {
  startsAt: number;
  events: string[];
}

/** Counts each person's events by when they were sent, so that a backlog is not taken for a flood. */
export class Rate {
  private readonly minutes = new LRUCache<string, Minute[]>({
    maxSize: 10_000,
    sizeCalculation: () => 1,
    ttl: MINUTE,
  });
  private readonly limit: number;

  constructor(limit: number) {
    this.limit = limit;
  }

  /** `first-over` is given to one event of a minute. An event that could not be stored, and comes again, counts once. */
  judge(person: string, { id, sentAt = Date.now() }: Inbound): "within" | "first-over" | "over" {
    const { events } = this.minuteOf(person, sentAt);
    if (!events.includes(id)) {
      if (events.length > this.limit) return "over";
      events.push(id);
    }
    return events[this.limit] === id ? "first-over" : "within";
  }

  private minuteOf(person: string, at: number): Minute {
    const minutes = this.minutes.get(person) ?? [];
    const known = minutes.find(({ startsAt }) => at >= startsAt && at < startsAt + MINUTE);
    const minute = known ?? { startsAt: at, events: [] };
    this.minutes.set(person, known ? minutes : [...minutes, minute].slice(-MINUTES_KEPT));
    return minute;
  }
}
