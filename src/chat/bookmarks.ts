import { preference, setPreference } from "../store/preferences.ts";
import type { Db } from "../store/store.ts";

/** Stands for every channel that has no bookmark of its own. */
const ALL = "*";
const nameOf = (channel: string): string => `bookmark ${channel}`;

export async function bookmarkOf(db: Db, channel: string): Promise<number | undefined> {
  const at = (await preference(db, "", nameOf(channel))) ?? (await preference(db, "", nameOf(ALL)));
  return at === undefined ? undefined : Number(at);
}

export function setBookmark(db: Db, channel: string, at: number): Promise<void> {
  return setPreference(db, "", nameOf(channel), String(at));
}

/** A restored store does not know what was answered, or forgotten, after its backup. So none of that is fetched. */
export async function skipBacklogs(db: Db): Promise<void> {
  await db.deleteFrom("preferences").where("space", "=", "").where("name", "like", nameOf("%")).execute();
  await setBookmark(db, ALL, Date.now());
}
