import { startApp } from "../../app.ts";
import { findHome } from "../../base/home.ts";
import { loadSettings } from "../../base/settings.ts";
import { liveModels } from "../../model/live.ts";
import { logFile } from "../../operating/logs.ts";
import { skipWasmOptimisation } from "../engine.ts";
import { openLog } from "../logging.ts";
import { missingModel, refuseMissing } from "../missing.ts";
import { openPlatforms, reopenPlatform } from "../platforms.ts";
import { stopRequested } from "../signals.ts";

export async function start(): Promise<void> {
  const home = findHome();
  const settings = loadSettings(home);
  refuseMissing(home, missingModel(settings));

  const log = openLog(home, settings, { stderr: true });
  const models = liveModels(settings, log);
  const channels = await openPlatforms(settings, log);
  skipWasmOptimisation();
  const app = await startApp({
    home,
    settings,
    log,
    channels,
    models,
    serve: true,
    reopen: (name) => reopenPlatform(name, settings, log),
  });
  const stopping = stopRequested();
  const ready = `Mull is running with ${models.chat.name}. Its log is ${logFile(home)}.`;
  const alone = channels.length > 0 ? [] : ["No chat platform is connected. `mull init` connects one."];
  console.log([...alone, ...app.greetings, ready].join("\n"));

  await stopping;
  await app.stop();
  console.log("Mull has stopped.");
}
