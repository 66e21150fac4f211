import { expect, onTestFinished, test } from "vitest";
import { BudgetSpent, nextBudgetDay, Unfinished } from "../../src/background/run.ts";
import { JobRunner, type Setback } from "../../src/background/runner.ts";
import { ModelError } from "../../src/model/model.ts";
import { eventually } from "../support/bot.ts";
import { openCore } from "../support/core.ts";

/** Jobs that stay due until they have run or been put off. */
async function runnerOf(keys: string[], run: (key: string) => void, failures = 0) {
  const core = await openCore();
  const due = new Set(keys);
  const setbacks: Setback[] = [];
  const runner = new JobRunner<{ key: string; failures: number }>(core, {
    name: "upkeep",
    atOnce: 2,
    retry: { firstMs: () => 1000, longestMs: 60_000, attempts: { unfinished: 3, budget: 3 } },
    due: async (limit) => [...due].slice(0, limit),
    async claim(key) {
      if (key.startsWith("unreadable")) throw new SyntaxError("not JSON");
      return key.startsWith("waiting") ? undefined : { key, failures };
    },
    holderOf: () => ({ place: "telegram:1" }),
    async run({ key }) {
      run(key);
      due.delete(key);
    },
    async postpone(_, { key }, setback) {
      setbacks.push(setback);
      if (setback.retryAt > Date.now()) due.delete(key);
    },
  });
  onTestFinished(() => runner.workers.close());
  const until = (check: () => void) => eventually(() => runner.wakeDue().then(check));
  return { core, runner, setbacks, until };
}

test("jobs that cannot be read or cannot start keep no other from running", async () => {
  const stuck = [1, 2, 3, 4, 5].flatMap((number) => [`unreadable-${number}`, `waiting-${number}`]);
  const ran: string[] = [];
  const { until } = await runnerOf([...stuck, "sound"], (key) => ran.push(key));
  await until(() => expect(ran).toEqual(["sound"]));
});

test.each([
  [new Unfinished("It came to no end."), { failures: 3, isFinal: false, reason: "It came to no end." }],
  [new ModelError("unavailable", "It is down."), { failures: 3, isFinal: false, cause: "unavailable" }],
  [new BudgetSpent(false), { failures: 2, isFinal: false, retryAt: nextBudgetDay() }],
  [new TypeError("an inner detail"), { isFinal: false, reason: "The cause is in the operator's log." }],
])("after two failures in an outage, %s is judged by its cause", async (error, expected) => {
  const fail = () => {
    throw error;
  };
  const { setbacks, until } = await runnerOf(["job"], fail, 2);
  await until(() => expect(setbacks).toMatchObject([expected]));
});

test("a refused key pauses every job until the settings change", async () => {
  const ran: string[] = [];
  const { core, runner, until } = await runnerOf(["a", "b", "c"], (key) => {
    if (core.settings.OPENAI_API_KEY !== "right") throw new ModelError("account", "The key is wrong.");
    ran.push(key);
  });
  await until(() => expect(runner.pausedBecause).toBe("The key is wrong."));
  await runner.workers.idle();
  await runner.wakeDue();
  expect(runner.workers.busy).toBe(0);
  core.settings.OPENAI_API_KEY = "right";
  await until(() => expect(ran.toSorted()).toEqual(["a", "b", "c"]));
});
