import { devNull } from "node:os";
import { findHome, type Home } from "../base/home.ts";
import { silentLog } from "../base/log.ts";
import { loadSettings, readEnvFile, type Settings } from "../base/settings.ts";
import type { Core } from "../chat/core.ts";
import { openHome } from "../wiring.ts";
import { openLog } from "./logging.ts";

/** For a command that works on the home and ends, also beside a running bot. */
export async function openCore(): Promise<Core & AsyncDisposable> {
  const home = findHome();
  const settings = loadSettings(home);
  const core = await openHome(home, settings, openLog(home, settings));
  return { ...core, [Symbol.asyncDispose]: core.close };
}

/** The defaults, but for the one setting without which a command would open the wrong database. */
export function databaseSettings(home: Home): Settings {
  const only = ({ MULL_DATABASE_URL }: NodeJS.ProcessEnv): NodeJS.ProcessEnv => ({ MULL_DATABASE_URL });
  return loadSettings(home, only(process.env), only(readEnvFile(home)));
}

/** For a command that must work while the home's own settings or mull.yaml are broken. */
export async function withDefaults<Result>(
  home: Home,
  work: (core: Core) => Promise<Result>,
  settings: Settings = databaseSettings(home),
): Promise<Result> {
  const core = await openHome({ ...home, configFile: devNull }, settings, silentLog);
  return work(core).finally(() => core.close());
}
