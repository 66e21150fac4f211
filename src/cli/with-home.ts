import { findHome, type Home } from "../base/home.ts";
import { silentLog } from "../base/log.ts";
import { loadSettings, type Settings } from "../base/settings.ts";
import type { Core } from "../chat/core.ts";
import { openHome } from "../wiring.ts";
import { openLog } from "./logging.ts";

/** For a command that works on the home and ends, also beside a running bot. */
export async function withHome<Result>(work: (core: Core) => Promise<Result>): Promise<Result> {
  const home = findHome();
  const settings = loadSettings(home);
  const core = await openHome(home, settings, openLog(home, settings));
  return work(core).finally(() => core.close());
}

/** For a command that must work while the home's own settings are broken. */
export async function withDefaults<Result>(
  home: Home,
  work: (core: Core) => Promise<Result>,
  settings: Settings = loadSettings(home, {}, {}),
): Promise<Result> {
  const core = await openHome(home, settings, silentLog);
  return work(core).finally(() => core.close());
}
