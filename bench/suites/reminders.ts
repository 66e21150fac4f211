import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import Database from "better-sqlite3";
import { newId } from "../../src/base/id.ts";
import { packageRoot } from "../../src/base/package.ts";
import { DAY, SECOND } from "../../src/base/time.ts";
import { withFakes } from "../fakes.ts";
import { defineSuite, median } from "../suite.ts";

const PEOPLE = Array.from({ length: 50 }, (_, index) => 100 + index);
const WATCH_MS = 10 * SECOND;

/** Loaded into the bot, where it notes the CPU time used so far on each signal. */
const PROBE = `const note = () => require("node:fs").writeFileSync(__filename + ".json", JSON.stringify({ pid: process.pid, ...process.cpuUsage() }));
if (require("node:worker_threads").isMainThread) { process.on("SIGUSR2", note); note(); }`;

async function idleCpu(probe: string): Promise<number> {
  const read = () => JSON.parse(readFileSync(`${probe}.json`, "utf8"));
  const used = async (): Promise<number> => {
    process.kill(read().pid, "SIGUSR2");
    await sleep(200);
    const { user, system } = read();
    return (user + system) / 1000;
  };
  await sleep(3 * SECOND);
  const before = await used();
  await sleep(WATCH_MS - 200);
  return ((await used()) - before) / (WATCH_MS / SECOND);
}

/** Stores one-off reminders, spread over the people. */
function seed(home: string, count: number, at: number, text: string): void {
  const database = new Database(join(home, "mull.db"));
  const insert = database.prepare(
    `insert into jobs (id, space, conversation, channel, creator, kind, content, rule, state, next_at, updated_at)
     select ?, space, id, channel, account, 'text', ?, ?, 'active', ?, 0 from conversations where account = ?`,
  );
  database
    .transaction(() => {
      for (let index = 0; index < count; index++)
        insert.run(
          newId(),
          text,
          JSON.stringify({ kind: "once", at }),
          at,
          `telegram:${PEOPLE[index % PEOPLE.length]}`,
        );
    })
    .immediate();
  database.close();
}

export default defineSuite({
  rows: {
    idle: { label: "Idle CPU with no reminders, ms a second" },
    pending: { label: "Idle CPU with 10,000 pending, ms a second" },
    delay: { label: "A reminder's time to its arrival, ms", target: { atMost: 1000 } },
    burst: { label: "1,000 due at once to the last arrival, ms" },
  },
  measure: (subject) =>
    withFakes(async ({ env, exchange, telegram }) => {
      const home = mkdtempSync(join(packageRoot, ".builds", "reminders-"));
      const probe = join(home, "probe.cjs");
      writeFileSync(probe, PROBE);
      const launch = () =>
        subject.launch({
          ...env,
          MULL_HOME: home,
          NODE_OPTIONS: `--require ${JSON.stringify(probe)}`,
        });
      let bot = launch();
      // A process of the same age each time, because V8 tidies its heap some seconds after any work.
      const idleAfterRestart = async (): Promise<number> => {
        await bot.stop();
        bot = launch();
        await exchange(PEOPLE[0]!);
        return idleCpu(probe);
      };
      const lateness = async (count: number): Promise<number> => {
        const at = Date.now() + 1500 + Math.floor(Math.random() * SECOND);
        seed(home, count, at, "Now");
        for (let index = 0; index < count; index++)
          await telegram.next(PEOPLE[index % PEOPLE.length]!, "Reminder: Now", 60 * SECOND);
        return Date.now() - at;
      };
      try {
        await Promise.all(PEOPLE.map(exchange));
        const idle = await idleAfterRestart();
        seed(home, 10_000, Date.now() + DAY, "Later");
        const pending = await idleAfterRestart();
        const delay = median([await lateness(1), await lateness(1), await lateness(1)]);
        return { idle, pending, delay, burst: await lateness(1000) };
      } finally {
        await bot.stop();
        rmSync(home, { recursive: true, force: true });
      }
    }),
});
