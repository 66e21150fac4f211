import type { Home } from "../base/home.ts";
import type { Log } from "../base/log.ts";
import type { Settings } from "../base/settings.ts";
import { openSqliteStore } from "./sqlite.ts";
import type { Store } from "./store.ts";

export function openStore(home: Home, _settings: Settings, _log: Log): Promise<Store> {
  return openSqliteStore(home);
}
