import type { Home } from "../base/home.ts";
import type { Log } from "../base/log.ts";
import type { Settings } from "../base/settings.ts";
import { openSqliteStore } from "./sqlite.ts";
import type { Store } from "./store.ts";

export async function openStore(home: Home, { MULL_DATABASE_URL: url }: Settings, log: Log): Promise<Store> {
  if (!url) return openSqliteStore(home);
  const { openPostgresStore } = await import("./postgres/store.ts");
  return openPostgresStore(url, log);
}
