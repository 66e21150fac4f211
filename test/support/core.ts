import { onTestFinished } from "vitest";
import { silentLog } from "../../src/base/log.ts";
import { loadSettings } from "../../src/base/settings.ts";
import { openHome } from "../../src/wiring.ts";
import { newHome } from "./mull.ts";
import { databaseOf } from "./postgres/database.ts";

/** The store, the workspace and the ledger of a new home, in this process. */
export async function openCore(env: Record<string, string> = {}, home = newHome(), channels = new Map()) {
  const core = await openHome(home, loadSettings(home, { ...databaseOf(home), ...env }), silentLog, channels);
  onTestFinished(async () => {
    await core.outbox.workers.close();
    await core.close();
  });
  return { ...core, home };
}
