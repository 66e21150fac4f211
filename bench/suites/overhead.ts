import { setTimeout as sleep } from "node:timers/promises";
import { withFakes } from "../fakes.ts";
import { defineSuite, median, milliseconds } from "../suite.ts";

const OWNER = 1;
const CROWD = Array.from({ length: 50 }, (_, index) => 100 + index);
const REST_MS = 2000;
/** Keeps each message clear of the bookkeeping after the one before, as a person's typing would. */
const PAUSE_MS = 30;

async function medianOf(times: number, work: () => Promise<unknown>): Promise<number> {
  const samples: number[] = [];
  while (samples.length < times) {
    await sleep(PAUSE_MS);
    samples.push(await milliseconds(work));
  }
  return median(samples);
}

export default defineSuite({
  baseline: new URL("../baseline.mjs", import.meta.url),
  rows: {
    reply: { label: "Message to reply, ms", target: { ratio: 2 } },
    crowd: { label: "50 people at once, ms", target: { ratio: 2 } },
    newCrowd: { label: "50 new people at once, ms", target: { ratio: 2 } },
    launch: { label: "Launch to first reply, ms", target: { ratio: 2 } },
    memory: { label: "Resident memory at rest, MB", target: { ratio: 1.3 } },
    memoryAfter: { label: "Resident memory after the crowds, MB" },
  },
  measure: (subject) =>
    withFakes(async ({ env, exchange }) => {
      const started = performance.now();
      const bot = subject.launch(env);
      await exchange(OWNER);
      const launch = performance.now() - started;
      await sleep(REST_MS);
      const memory = bot.residentMegabytes();

      const reply = await medianOf(20, () => exchange(OWNER));
      const everyone = () => Promise.all(CROWD.map(exchange));
      const newCrowd = await medianOf(1, everyone);
      const crowd = await medianOf(3, everyone);
      await sleep(REST_MS);
      const memoryAfter = bot.residentMegabytes();

      await bot.stop();
      return { reply, crowd, newCrowd, launch, memory, memoryAfter };
    }),
});
