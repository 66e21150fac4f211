import type { Db } from "./store.ts";

export async function preference(db: Db, space: string, name: string): Promise<string | undefined> {
  const query = db.selectFrom("preferences").select("value");
  return (await query.where((eb) => eb.and({ space, name })).executeTakeFirst())?.value;
}

export async function setPreference(db: Db, space: string, name: string, value: string): Promise<void> {
  await db
    .insertInto("preferences")
    .values({ space, name, value })
    .onConflict((conflict) => conflict.columns(["space", "name"]).doUpdateSet({ value }))
    .execute();
}
