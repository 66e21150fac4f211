// npm run bench:soak -- [--minutes N]
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { MINUTE, SECOND } from "../../src/base/time.ts";
import type { Recorded, Reply } from "../../test/support/fakes/model.ts";
import { ANSWER } from "../platforms.ts";
import { median } from "../suite.ts";
import {
  type Bot,
  build,
  call,
  judge,
  PATIENCE_MS,
  percentile,
  printHeader,
  printRow,
  type Rig,
  withRig,
} from "./rig.ts";

const PEOPLE = 300;
const TURNS_A_SECOND = 5;
const WINDOWS = 10;
/** Until then, people are still new, caches are filling and no chat has been quiet for long enough. */
const WARM_UP_WINDOWS = 3;
/** How far the last three windows may lie above the first three after the warm-up. */
const TOLERANCE = { residentMb: 1.1, heapMb: 1.1, handles: 1.1, medianMs: 1.25, cpuMs: 1.25 };

type Figures = Record<keyof typeof TOLERANCE, number>;

const code = (turn: number): string => (turn * 2_654_435_761).toString(36);
const append = (line: string): Reply => call("edit", { path: "MEMORY.md", old: "", new: `- ${line}` });

function review({ lastUser, body }: Recorded): Reply {
  const [words, name] = /my boat is called (\w+)/.exec(lastUser.split("</already-reviewed>").at(-1)!) ?? [];
  const step = body.messages.filter(({ role }: { role: string }) => role === "tool").length;
  if (!words || step > 1) return "[SILENT]";
  return step === 0 ? append(`Boat: ${name}`) : call("conclude", { summary: "The boat", evidence: [words] });
}

function chat({ last }: Recorded): Reply {
  const [, verb, subject] =
    (last.role === "user" && /^(?:\[.*?\]\s*)?Please (\w+) (\w+)/m.exec(last.text)) || [];
  if (verb === "save") return append(`Locker ${subject}`);
  if (verb === "find") return call("memory_search", { query: `cook ${subject}` });
  if (verb === "remind") return call("schedule", { action: "create", at: "in 5 seconds", text: subject });
  return ANSWER;
}

/** Of each 50 visits, these are the ones that are more than a plain question. */
function errandsOf({ ask, telegram }: Rig): ((person: number, word: string) => Promise<unknown>)[] {
  const save = (person: number, word: string) => ask(person, `Please save ${word}`, "Saved #");
  const find = (person: number, word: string) => ask(person, `Please find ${word}`);
  const undo = async (person: number, word: string) => {
    await save(person, word);
    await ask(person, "/undo", "Undone #");
  };
  const remind = async (person: number, word: string) => {
    await ask(person, `Please remind ${word}`, "Scheduled");
    await telegram.next(person, `Reminder: ${word}`, PATIENCE_MS);
  };
  const teach = async (person: number, word: string) => {
    await ask(person, `By the way, my boat is called ${word}`);
    await ask(person, "/review", "Reviewing");
    await telegram.next(person, "Learned #", PATIENCE_MS);
  };
  return [save, find, remind, find, undo, save, find, remind, find, teach];
}

async function soak(rig: Rig, bot: Bot, windowMs: number): Promise<void> {
  const errands = errandsOf(rig);
  const pending = new Set<Promise<unknown>>();
  const windows: Figures[] = [];
  let [turn, failures] = [0, 0];
  let latencies: number[] = [];

  const visit = async (): Promise<void> => {
    // The shift of each round has every person meet every errand.
    const person = 100 + ((turn + Math.floor(turn / PEOPLE) * 7) % PEOPLE);
    if (turn % 5 === 0) await errands[(turn / 5) % errands.length]!(person, code(turn));
    else latencies.push(await rig.ask(person, `What should I cook with ${code(turn)}?`));
  };

  printHeader(
    "Minute",
    "Resident MB",
    "Heap MB",
    "Handles",
    "Reply ms",
    "95th, ms",
    "CPU ms a turn",
    "Reviews",
  );
  const started = performance.now();
  while (windows.length < WINDOWS) {
    const before = { turn, ...bot.usage() };
    const samples = [];
    let reviews = 0;
    while (performance.now() < started + (windows.length + 1) * windowMs) {
      const done: Promise<unknown> = visit()
        .catch((error: Error) => ++failures <= 10 && console.error(error.message))
        .finally(() => pending.delete(done));
      pending.add(done);
      if (++turn % (2 * TURNS_A_SECOND) === 0) {
        samples.push({ ...bot.usage(), heapMb: await bot.heapMb() });
        reviews += rig.model.requests.filter(({ isReview, last }) => isReview && last.role === "user").length;
        rig.forget();
      }
      await sleep(Math.max(0, started + (turn * SECOND) / TURNS_A_SECOND - performance.now()));
    }
    const figures = {
      residentMb: median(samples.map(({ residentMb }) => residentMb)),
      // The least is nearest to what a collection leaves.
      heapMb: Math.min(...samples.map(({ heapMb }) => heapMb)),
      handles: median(samples.map(({ handles }) => handles)),
      medianMs: median(latencies),
      cpuMs: (bot.usage().cpuMs - before.cpuMs) / (turn - before.turn),
    };
    windows.push(figures);
    const { residentMb, heapMb, handles, medianMs, cpuMs } = figures;
    const minute = (windows.length * windowMs) / MINUTE;
    printRow(minute, residentMb, heapMb, handles, medianMs, percentile(latencies, 95), cpuMs, reviews);
    latencies = [];
  }
  await Promise.all(pending);

  console.log();
  judge(`${turn - failures} of ${turn} visits got every answer, note and reminder`, failures === 0);
  for (const [name, most] of Object.entries(TOLERANCE)) {
    const values = windows.slice(WARM_UP_WINDOWS).map((figures) => figures[name as keyof Figures]);
    const growth = median(values.slice(-3)) / median(values.slice(0, 3));
    judge(`${name} ended at ${growth.toFixed(2)}× its early level (at most ${most}×)`, growth <= most);
  }
}

const minutes = Number(parseArgs({ options: { minutes: { type: "string", default: "20" } } }).values.minutes);
if (!(minutes >= 0.5)) {
  console.error("Usage: npm run bench:soak -- [--minutes N], where N is 0.5 or more");
  process.exit(1);
}
await withRig(build(), async (rig) => {
  rig.model.script = (request) => (request.isReview ? review(request) : chat(request));
  // Each person comes once a minute, so every chat goes quiet and is reviewed between visits.
  const bot = await rig.start({ MULL_IDLE_SECONDS: "45" });
  await soak(rig, bot, (minutes * MINUTE) / WINDOWS);
});
