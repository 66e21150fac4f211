import { setTimeout as sleep } from "node:timers/promises";
import { withFakes } from "../fakes.ts";
import { ANSWER } from "../platforms.ts";
import { defineSuite, milliseconds } from "../suite.ts";

const SUBTASK_MS = 1000;

export default defineSuite({
  rows: {
    one: { label: "Reply after one delegated task of 1 s, ms" },
    four: { label: "Reply after four delegated tasks of 1 s, ms" },
    ratio: { label: "Four delegated tasks ÷ one", target: { atMost: 1.2 } },
  },
  measure: (subject) =>
    withFakes(async ({ env, exchange, model }) => {
      const bot = subject.launch(env);
      const time = async (count: number): Promise<number> => {
        const tasks = Array.from({ length: count }, (_, index) => `part ${index}`);
        let finished = 0;
        model.script = async ({ system, last }) => {
          if (!system.startsWith("You do one sub-task"))
            return last.role === "tool" ? ANSWER : { calls: [{ name: "delegate", args: { tasks } }] };
          await sleep(SUBTASK_MS);
          finished++;
          return "Found it.";
        };
        const taken = await milliseconds(() => exchange(1));
        if (finished !== count) throw new Error(`${finished} of ${count} sub-tasks ran.`);
        return taken;
      };
      // The first pays for start-up and for loading the tool.
      await time(1);
      const [one, four] = [await time(1), await time(4)];
      await bot.stop();
      return { one, four, ratio: four / one };
    }),
});
