import { setTimeout as sleep } from "node:timers/promises";
import { HOUR, MINUTE } from "../../src/base/time.ts";
import { withFakes } from "../fakes.ts";
import { withInstallation } from "../mull.ts";
import { defineSuite, median, milliseconds } from "../suite.ts";
import { writer } from "../words.ts";

const MESSAGES = 100_000;
const SITTING = 20;
const [VETERAN, NEWCOMER] = [1, 2];

export default defineSuite({
  rows: {
    build: { label: "Indexing 100,000 messages, s" },
    search: { label: "Search in 100,000 messages, p95 ms", target: { atMost: 20 } },
    turn: { label: "A turn there, ms" },
    ratio: { label: "A turn there over one in a new space", target: { atMost: 3 } },
  },
  measure: (subject) =>
    withInstallation(async (mull) => {
      const words = writer();
      const space = `telegram-${VETERAN}`;
      const messages = Array.from({ length: MESSAGES }, (_, id) => ({
        id: String(id),
        conversation: "past",
        at: new Date(Date.UTC(2022, 0) + Math.floor(id / SITTING) * 6 * HOUR + (id % SITTING) * MINUTE),
        author: id % 2 ? "Ana" : "Ben",
        text: words(5, 35),
      }));
      mull.importMessages(space, messages);
      const [first, ...rest] = await mull.search(
        space,
        Array.from({ length: 501 }, () => words(2, 8)),
      );
      const search = rest.map(({ ms }) => ms).sort((a, b) => a - b)[Math.floor(rest.length * 0.95)];

      return withFakes(async ({ env, telegram, exchange }) => {
        const bot = subject.launch({ ...env, MULL_HOME: mull.home });
        await Promise.all([VETERAN, NEWCOMER].map(exchange));
        const turnOf = async (person: number): Promise<number> => {
          await sleep(30);
          return milliseconds(() => {
            telegram.say(person, words(2, 8));
            return telegram.next(person, "");
          });
        };
        const [large, small]: [number[], number[]] = [[], []];
        while (large.length < 40) {
          large.push(await turnOf(VETERAN));
          small.push(await turnOf(NEWCOMER));
        }
        await bot.stop();
        return {
          build: (first?.ms ?? 0) / 1000,
          search,
          turn: median(large),
          ratio: median(large) / median(small),
        };
      });
    }),
});
