import type { Settings } from "../base/settings.ts";
import { localTime } from "../base/time.ts";
import type { Db } from "../store/store.ts";
import { timeZoneOf } from "./accounts.ts";
import type { Conversation } from "./conversations.ts";

const NIGHT = { from: 22, until: 8 };

export async function localHour(
  db: Db,
  settings: Settings,
  conversation: Conversation,
  at: number = Date.now(),
): Promise<number> {
  const zone = (await timeZoneOf(db, conversation)) ?? settings.MULL_TIMEZONE;
  return Number(/ (\d\d):/.exec(localTime(at, zone))?.[1]);
}

/** What nobody asked for arrives without a sound in the person's night. */
export async function isNight(db: Db, settings: Settings, conversation: Conversation): Promise<boolean> {
  const hour = await localHour(db, settings, conversation);
  return hour >= NIGHT.from || hour < NIGHT.until;
}
