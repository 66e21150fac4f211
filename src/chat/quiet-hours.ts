import type { Settings } from "../base/settings.ts";
import { wallClock } from "../base/time.ts";
import type { Db } from "../store/store.ts";
import { timeZoneOf } from "./accounts.ts";
import type { Conversation } from "./conversations.ts";

const NIGHT = { from: 22, until: 8 };

/** What nobody asked for arrives without a sound in the person's night. */
export async function isNight(db: Db, settings: Settings, conversation: Conversation): Promise<boolean> {
  const hour = wallClock(Date.now(), await timeZoneOf(db, settings, conversation)).getUTCHours();
  return hour >= NIGHT.from || hour < NIGHT.until;
}
