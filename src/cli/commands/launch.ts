import { findHome } from "../../base/home.ts";
import { loadSettings } from "../../base/settings.ts";
import { missingModel } from "../missing.ts";
import { hasPlatform } from "../platforms.ts";

/** `mull` alone does whatever comes next: set-up, then the platforms if there are any, or else a chat. */
export async function launch(): Promise<void> {
  const home = findHome();
  const interactive = process.stdin.isTTY && process.stdout.isTTY;
  if (interactive && missingModel(loadSettings(home)).length > 0) {
    await (await import("./init.ts")).init({ thenRun: true });
  }
  if (interactive && !hasPlatform(loadSettings(home))) await (await import("./chat.ts")).chat();
  else await (await import("./start.ts")).start();
}
