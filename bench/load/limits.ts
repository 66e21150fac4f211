import { truncateSync } from "node:fs";
import { join } from "node:path";
import { SECOND } from "../../src/base/time.ts";
import type { Reply } from "../../test/support/fakes/model.ts";
import { ANSWER } from "../platforms.ts";
import { milliseconds } from "../suite.ts";
import { prose } from "./prose.ts";
import { call, judge, MB, PATIENCE_MS, printHeader, printRow, type Rig, SMALL_HEAP, withRig } from "./rig.ts";

/** Goes past a limit at its default, and resolves with the milliseconds until that was said. */
type Excess = (rig: Rig, person: number) => Promise<number>;

/** The model makes one call, and answers with the end of its result. */
function viaTool(reply: Reply, match: RegExp): Excess {
  return ({ model, ask }, person) => {
    model.script = ({ last }) => (last.role === "tool" ? last.text.slice(-300) : reply);
    return ask(person, "Go", match);
  };
}

function review(step: (count: number) => Reply, match: string): Excess {
  return async ({ model, ask }, person) => {
    let count = 0;
    model.script = ({ isReview }) => (isReview ? step(++count) : ANSWER);
    await ask(person, "I am vegetarian");
    return ask(person, "/review", match);
  };
}

const EXCESSES: Record<string, Excess> = {
  "A message of 1,000,000 characters": ({ ask }, person) => ask(person, prose(1e6), "limit of 100,000"),
  "An attachment of 200 MB": ({ telegram }, person) =>
    milliseconds(() => {
      const document = { ...telegram.upload(Buffer.alloc(200 * MB)), file_name: "big.bin" };
      telegram.say(person, undefined, { fields: { document } });
      return telegram.next(person, "limit of 20 MB", PATIENCE_MS);
    }),
  "A save in a space of 1 GB": ({ put, ask, home }, person) => {
    put(person, "files/big.bin", "");
    truncateSync(join(home.spaces, `telegram-${person}`, "files/big.bin"), 1024 * MB);
    return ask(person, "/remember one more thing", "space is full");
  },
  "600 messages in a minute": ({ telegram }, person) =>
    milliseconds(() => {
      for (let count = 0; count < 600; count++) telegram.say(person, "/memory");
      return telegram.next(person, "more than 60 messages", PATIENCE_MS);
    }),
  "A chat run that never ends": ({ model, ask }, person) => {
    model.script = () => call("ls", {});
    return ask(person, "Go", "more steps");
  },
  "The same failing call": ({ model, ask }, person) => {
    model.script = () => call("read", { path: "missing.md" });
    return ask(person, "Go", "kept failing");
  },
  "A review that never ends": review(() => call("ls", {}), "within its steps"),
  "A review of over 200,000 tokens": review(
    (count) => call("write", { path: `output/${count}.md`, content: prose(300_000) }),
    "budget",
  ),
  "A MEMORY.md of 20 MB": ({ put, model, ask }, person) => {
    put(person, "MEMORY.md", prose(20 * MB));
    model.script = ({ system }) => /The middle of .*/.exec(system)?.[0] ?? ANSWER;
    return ask(person, "Hello", "left out here");
  },
  "A tool result of 20 MB": (rig, person) => {
    rig.put(person, "files/big.txt", prose(20 * MB));
    return viaTool(call("read", { path: "files/big.txt" }), /Lines 1 to \d+ of/)(rig, person);
  },
  "A command that wants 2 GB": viaTool(
    call("bash", { command: `python3 -c 'a = [b"x" * 10**7 for _ in range(200)]'` }),
    /memory/i,
  ),
  "A command that never ends": viaTool(call("bash", { command: "sleep 600" }), /more than 60 s/),
};

/** One bot with a small heap meets every limit in turn. */
export function limits(folder: string): Promise<void> {
  return withRig(folder, async (rig) => {
    const bot = await rig.start({ ...SMALL_HEAP, MULL_LOG_LEVEL: "error" });
    await rig.ask(1, "Hello");
    printHeader("Past the limit", "Told after, ms", "Peak MB so far");
    const slow: string[] = [];
    for (const [index, [label, excess]] of Object.entries(EXCESSES).entries()) {
      rig.model.script = () => ANSWER;
      const ms = await excess(rig, 100 + index);
      printRow(label, ms, bot.usage().peakMb);
      if (ms > (label.startsWith("A command") ? 61 : 1) * SECOND) slow.push(label);
      rig.forget();
    }
    console.log();
    const target = "each is told within a second, but for a command, which has its 60 s";
    judge([target, ...slow].join("\n  - "), slow.length === 0);
  });
}
