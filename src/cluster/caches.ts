import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { type Home, homeAt } from "../base/home.ts";
import { dropIndex } from "../memory/search/location.ts";
import { spacesOf } from "../privacy/places.ts";
import { setPreference } from "../store/preferences.ts";
import type { Db, Store } from "../store/store.ts";

/** Followed by a space. Its value counts up across all spaces. */
const FORGOT = "forgot-in ";

/** A search index is a SQLite file, which machines must not share, and process ids repeat across machines. */
export function homeOfNode(home: Home): Home {
  const name = encodeURIComponent(hostname());
  return { ...home, cache: join(home.cache, "nodes", name), staging: join(home.staging, "nodes", name) };
}

async function marks(db: Db): Promise<{ space: string; number: number }[]> {
  const rows = await db
    .selectFrom("preferences")
    .select(["name", "value"])
    .where("space", "=", "")
    .where("name", "like", `${FORGOT}%`)
    .execute();
  return rows.map(({ name, value }) => ({ space: name.slice(FORGOT.length), number: Number(value) }));
}

/** Drops the indexes of spaces that have just forgotten something, and marks them for the nodes out of reach. */
export async function purgeIndexes(store: Store, { root }: Home): Promise<void> {
  const home = homeAt(root);
  const nodes = join(home.cache, "nodes");
  const caches = [
    home.cache,
    ...(existsSync(nodes) ? readdirSync(nodes) : []).map((name) => join(nodes, name)),
  ];
  const spaces = await store.write(async ({ db }) => {
    const next = (await marks(db)).reduce((last, { number }) => Math.max(last, number), Date.now()) + 1;
    const scrubbed = db.selectFrom("forgettings").select("space").where("state", "=", "scrubbed");
    const spaces: string[] = [];
    for (const { space } of await scrubbed.execute()) spaces.push(...(await spacesOf(db, space)));
    for (const space of spaces) await setPreference(db, "", FORGOT + space, String(next));
    return spaces;
  });
  for (const cache of caches) for (const space of spaces) dropIndex({ ...home, cache }, space);
}

/** Catches up with the marks, also with those made while this node was down. */
export async function followPurges(db: Db, home: Home): Promise<void> {
  const file = join(home.cache, "forgot-to");
  const seen = existsSync(file) ? Number(readFileSync(file, "utf8")) : 0;
  const fresh = (await marks(db)).filter(({ number }) => number > seen);
  if (fresh.length === 0) return;
  for (const { space } of fresh) dropIndex(home, space);
  mkdirSync(home.cache, { recursive: true, mode: 0o700 });
  writeFileSync(file, String(fresh.reduce((last, { number }) => Math.max(last, number), 0)));
}
