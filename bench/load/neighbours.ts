import { setTimeout as sleep } from "node:timers/promises";
import { newId } from "../../src/base/id.ts";
import { silentLog } from "../../src/base/log.ts";
import { loadSettings } from "../../src/base/settings.ts";
import { SECOND } from "../../src/base/time.ts";
import { openHome } from "../../src/wiring.ts";
import { textFile, textIn } from "../../src/workspace/file.ts";
import { ANSWER } from "../platforms.ts";
import { median, milliseconds } from "../suite.ts";
import { prose } from "./prose.ts";
import {
  call,
  judge,
  MB,
  PATIENCE_MS,
  percentile,
  printHeader,
  printRow,
  type Rig,
  SMALL_HEAP,
  withRig,
} from "./rig.ts";

const OWNER = 1;
const PAUSE_MS = 20;
/** The longest that a bystander may wait. */
const LONGEST_MS = 100;
/** Work such as indexing goes on after the answer. */
const AFTERMATH_MS = 2 * SECOND;

/** Makes its files and texts, which is not timed, and returns what the person does. */
type Nuisance = (rig: Rig, person: number) => Act | Promise<Act>;
type Act = () => Promise<unknown>;

function hugeMemory(megabytes: number): Nuisance {
  return ({ put, ask }, person) => {
    put(person, "MEMORY.md", prose(megabytes * MB - 1000));
    return async () => {
      await ask(person, "What is kalo?");
      await ask(person, "Please save", "Saved #");
      await ask(person, "/undo", "Undone #");
    };
  };
}

const NUISANCES: Record<string, Nuisance> = {
  Nothing: () => async () => {},
  "2,000 messages at once": ({ telegram }, person) => {
    return async () => {
      for (let count = 0; count < 2000; count++) telegram.say(person, `Message ${count}`);
      await telegram.next(person, "a minute", PATIENCE_MS);
    };
  },
  "30 messages of 100,000 characters": ({ ask }, person) => {
    const texts = Array.from({ length: 30 }, (_, index) => prose(100_000, index + 1));
    return async () => {
      for (const text of texts) await ask(person, text);
    };
  },
  "A 20 MB upload, which the model reads": ({ telegram }, person) => {
    const document = { ...telegram.upload(Buffer.from(prose(20 * MB))), file_name: "big.txt" };
    return () => {
      telegram.say(person, undefined, { fields: { document, caption: "Please read" } });
      return telegram.next(person, ANSWER, PATIENCE_MS);
    };
  },
  "A 1 MB MEMORY.md: a turn, a save and an undo": hugeMemory(1),
  "5,000 knowledge files (20 MB), searched": ({ put, ask }, person) => {
    for (let file = 1; file <= 5000; file++) put(person, `knowledge/${file}.md`, prose(4200, file));
    return () => ask(person, "Please find");
  },
  "A 20 MB MEMORY.md: a turn, a save and an undo": hugeMemory(20),
  "A clashing undo among 3,000 changes": async ({ home, ask }, person) => {
    const core = await openHome(home, loadSettings(home, {}), silentLog);
    const space = `telegram-${person}`;
    for (let count = 1; count <= 3000; count++) {
      const before = core.workspace.jail(space).read("MEMORY.md");
      const text = count < 3000 ? `${textIn(before)}${prose(60, count)}\n` : `- Rewritten${textIn(before)}`;
      const files = [{ path: "MEMORY.md", before, after: textFile(text) }];
      await core.ledger.land({ space, origin: "import", run: newId(), key: newId(), files });
      if (count % 200 === 0) await core.ledger.pack(space);
    }
    await core.close();
    return () => ask(person, "/undo 1", "can't undo #1");
  },
};

/** Resolves with the longest wait of a bystander, who writes again as soon as an answer has come. */
async function beside(rig: Rig, label: string, nuisance: Nuisance): Promise<number> {
  const steps = {
    "Please save": call("edit", { path: "MEMORY.md", old: "", new: "- Plays the oboe" }),
    "Please read": call("read", { path: "files/big.txt" }),
    "Please find": call("memory_search", { query: "kalo miren" }),
  };
  rig.model.script = ({ last }) =>
    Object.entries(steps).find(([words]) => last.role === "user" && last.text.includes(words))?.[1] ?? ANSWER;
  const act = await nuisance(rig, 100);
  const bot = await rig.start(SMALL_HEAP);
  for (let count = 0; count < 20; count++) await rig.ask(OWNER, "Hello");

  const waits: number[] = [];
  let until = Number.POSITIVE_INFINITY;
  const watch = async (): Promise<void> => {
    while (performance.now() < until) {
      await sleep(PAUSE_MS);
      waits.push(await rig.ask(OWNER, "What should I cook tonight?"));
      rig.forget();
    }
  };
  const acted = milliseconds(act).finally(() => {
    until = performance.now() + AFTERMATH_MS;
  });
  const [ms] = await Promise.all([acted, watch()]);
  const longest = Math.max(...waits);
  printRow(label, ms / SECOND, median(waits), percentile(waits, 95), longest, bot.usage().peakMb);
  return longest;
}

/** What one person's excess costs another. Each case has a bot of its own, with a small heap. ONLY picks cases by a word. */
export async function neighbours(folder: string): Promise<void> {
  printHeader("One person sends or has", "Seconds", "Bystander's reply, ms", "95th", "Longest", "Peak MB");
  const late: string[] = [];
  for (const [label, nuisance] of Object.entries(NUISANCES)) {
    if (!label.includes(process.env.ONLY ?? "")) continue;
    if ((await withRig(folder, (rig) => beside(rig, label, nuisance))) > LONGEST_MS) late.push(label);
  }
  console.log();
  judge([`no bystander waits more than ${LONGEST_MS} ms`, ...late].join("\n  - "), late.length === 0);
}
