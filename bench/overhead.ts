import { setTimeout as sleep } from "node:timers/promises";
import { withFakesOf } from "./fakes.ts";
import type { Platform } from "./platforms.ts";
import { defineSuite, medianOf, type Suite } from "./suite.ts";

const OWNER = 1;
const CROWD = Array.from({ length: 50 }, (_, index) => 100 + index);
const REST_MS = 2000;
/** Keeps each message clear of the bookkeeping after the one before, as a person's typing would. */
const PAUSE_MS = 30;
/** discord.js holds itself to 50 requests a second, so each crowd gets a second of its own. */
const CROWD_PAUSE_MS = 1100;

/** What Mull adds to a bare bot on the same SDK. `prefix` starts each label. */
export function overheadSuite(prefix: string, platform: () => Promise<Platform>, baseline: URL): Suite {
  return defineSuite({
    baseline,
    rows: {
      reply: { label: `${prefix}Message to reply, ms`, target: { ratio: 2 } },
      crowd: { label: `${prefix}50 people at once, ms`, target: { ratio: 2 } },
      newCrowd: { label: `${prefix}50 new people at once, ms`, target: { ratio: 2 } },
      launch: { label: `${prefix}Launch to first reply, ms`, target: { ratio: 2 } },
      memory: { label: `${prefix}Resident memory at rest, MB`, target: { ratio: 1.3 } },
      memoryAfter: { label: `${prefix}Resident memory after the crowds, MB` },
    },
    measure: (subject) =>
      withFakesOf(platform, async ({ env, exchange }) => {
        const started = performance.now();
        const bot = subject.launch(env);
        await exchange(OWNER);
        const launch = performance.now() - started;
        await sleep(REST_MS);
        const memory = bot.residentMegabytes();

        const reply = await medianOf(20, PAUSE_MS, () => exchange(OWNER));
        const everyone = () => Promise.all(CROWD.map(exchange));
        const newCrowd = await medianOf(1, CROWD_PAUSE_MS, everyone);
        const crowd = await medianOf(3, CROWD_PAUSE_MS, everyone);
        await sleep(REST_MS);
        const memoryAfter = bot.residentMegabytes();

        await bot.stop();
        return { reply, crowd, newCrowd, launch, memory, memoryAfter };
      }),
  });
}
