import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { findHome } from "../../src/base/home.ts";
import { silentLog } from "../../src/base/log.ts";
import { loadSettings } from "../../src/base/settings.ts";
import { openStore } from "../../src/store/open.ts";
import { preference, setPreference } from "../../src/store/preferences.ts";

// A second process on a home. It holds a lock, and adds 25 to a count when it is sent a line.

const home = findHome();
const store = await openStore(home, loadSettings(home), silentLog);
if (await store.locks.tryAcquire("door")) console.log("held");
await once(process.stdin, "data");
for (let turn = 0; turn < 25; turn++) {
  await store.write(async ({ db }) => {
    const before = Number((await preference(db, "s", "count")) ?? 0);
    await sleep(1);
    await setPreference(db, "s", "count", String(before + 1));
  });
}
console.log("counted");
