import { openHome } from "../app.ts";
import { findHome } from "../base/home.ts";
import { loadSettings } from "../base/settings.ts";
import type { Core } from "../chat/core.ts";
import { openLog } from "./logging.ts";

/** For a command that works on the home and ends, also beside a running bot. */
export async function withHome<Result>(work: (core: Core) => Promise<Result>): Promise<Result> {
  const home = findHome();
  const settings = loadSettings(home);
  const core = await openHome(home, settings, openLog(home, settings));
  return work(core).finally(() => core.close());
}
