import { setTimeout as sleep } from "node:timers/promises";
import Database from "better-sqlite3";
import { SECOND } from "../../src/base/time.ts";
import { ANSWER } from "../platforms.ts";
import { milliseconds } from "../suite.ts";
import { prose } from "./prose.ts";
import { type Bot, judge, printHeader, printRow, type Rig, withRig } from "./rig.ts";

const SPACES = 10_000;
const AT_ONCE = 1000;
const MODEL_MS = 10 * SECOND;
const IDLE_MS = 10 * SECOND;

const people = (count: number, first = 0): number[] =>
  Array.from({ length: count }, (_, index) => 100_000 + first + index);

function furnish({ put }: Rig, person: number): void {
  put(person, "MEMORY.md", `- Member ${person}\n${prose(1000, person)}`);
  put(person, "memory/2026-01-05.md", prose(1000, person + SPACES));
  const skill = `---\nname: report\ndescription: The report of ${person}.\n---\n${prose(300, person)}`;
  put(person, "skills/report/SKILL.md", skill);
}

/** Gives the others an account and an empty chat like the first person's, which is quicker than having each write. */
function enrol({ home }: Rig, [first, ...others]: number[]): void {
  const database = new Database(home.database);
  database.transaction(() => {
    database.exec("update conversations set unreviewed = 0");
    for (const table of ["accounts", "conversations"]) {
      const row = Object.values(
        database.prepare(`select * from ${table} where space = ?`).get(`telegram-${first}`)!,
      );
      const insert = database.prepare(`insert into ${table} values (${row.map(() => "?")})`);
      for (const person of others)
        insert.run(
          row.map((cell) => (typeof cell === "string" ? cell.replaceAll(`${first}`, `${person}`) : cell)),
        );
    }
  })();
  database.close();
}

/** Prints what a step took, and what the bot holds after it. */
async function measure(label: string, bot: Bot, work: () => Promise<unknown>): Promise<void> {
  const before = bot.usage().cpuMs;
  const ms = await milliseconds(work);
  const { cpuMs, residentMb, peakMb, handles } = bot.usage();
  printRow(label, ms / SECOND, cpuMs - before, residentMb, peakMb, handles);
}

/** Many spaces, and many people who wait for a slow model at the same time. */
export function crowd(folder: string): Promise<void> {
  return withRig(folder, async (rig) => {
    let [delayMs, waiting, mostWaiting, strays, answered] = [0, 0, 0, 0, 0];
    rig.model.script = async ({ system, lastUser }) => {
      const person = /I am (\d+)/.exec(lastUser)?.[1];
      if (!system.includes(`Member ${person}`) || !system.includes(`report of ${person}`)) strays++;
      mostWaiting = Math.max(mostWaiting, ++waiting);
      await sleep(delayMs);
      waiting--;
      return ANSWER;
    };
    const askAll = async (askers: number[]): Promise<void> => {
      const asked = askers.map((person) => rig.ask(person, `I am ${person}. What is kalo?`));
      answered += (await Promise.allSettled(asked)).filter(({ status }) => status === "fulfilled").length;
      rig.forget();
    };
    for (const person of people(SPACES)) furnish(rig, person);

    printHeader("Step", "Seconds", "CPU ms", "Resident MB", "Peak MB", "Handles");
    // Reviews stay on, so that idle time includes the search for quiet chats, but none falls due.
    const env = { MULL_IDLE_SECONDS: "86400" };
    let bot = await rig.start(env);
    await askAll(people(1));
    await bot.stop();
    enrol(rig, people(SPACES));

    const launchMs = await milliseconds(async () => {
      bot = await rig.start(env);
      await askAll(people(1));
    });
    const { cpuMs, residentMb, peakMb, handles } = bot.usage();
    printRow(
      "Launch to first reply, with 10,000 spaces",
      launchMs / SECOND,
      cpuMs,
      residentMb,
      peakMb,
      handles,
    );
    [delayMs, mostWaiting] = [MODEL_MS, 0];
    await measure("1,000 at once, with a model that takes 10 s", bot, () => askAll(people(AT_ONCE)));
    // V8 tidies its heap some seconds after any work.
    await measure("Settling", bot, () => sleep(IDLE_MS));
    await measure("Idle", bot, () => sleep(IDLE_MS));

    const total = 2 + AT_ONCE;
    console.log();
    judge(`${answered} of ${total} messages were answered`, answered === total);
    judge(`${strays} prompts lacked their own space's memory or skill`, strays === 0);
    judge(`${mostWaiting} of ${AT_ONCE} people waited for the model side by side`, mostWaiting === AT_ONCE);
  });
}
