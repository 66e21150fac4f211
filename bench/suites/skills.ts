import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { withFakes } from "../fakes.ts";
import { defineSuite, median, milliseconds } from "../suite.ts";

function addSkills(home: string, count: number): void {
  for (let index = 0; index < count; index++) {
    const folder = join(home, "workspace", "skills", `group-${index % 20}`, `task-${index}`);
    const description = `Carries out task ${index}. Use it when someone asks about topic ${index % 97}, or wants a report on it.`;
    mkdirSync(folder, { recursive: true });
    writeFileSync(
      join(folder, "SKILL.md"),
      `---\nname: task-${index}\ndescription: ${description}\n---\n${"Do the next step.\n".repeat(100)}`,
    );
  }
}

export default defineSuite({
  rows: {
    load: { label: "Reply that first loads 1,000 skills, ms", target: { atMost: 1000 } },
    few: { label: "Reply with the built-in skills, ms" },
    many: { label: "Reply with 1,000 more skills, ms" },
    request: { label: "First model request with 1,000 skills, characters", target: { atMost: 8000 } },
  },
  measure: (subject) =>
    withFakes(async ({ env, exchange, model }) => {
      const home = mkdtempSync(join(tmpdir(), "mull-skills-"));
      const bot = subject.launch({ ...env, MULL_HOME: home });
      const usualReply = async (person: number): Promise<number> => {
        const times: number[] = [];
        for (let turn = 0; turn < 30; turn++) times.push(await milliseconds(() => exchange(person)));
        return median(times);
      };
      try {
        await usualReply(1);
        const few = await usualReply(2);
        addSkills(home, 1000);
        const load = await milliseconds(() => exchange(3));
        const request = model.requests.at(-1)!.size;
        // Until the watcher has started.
        await sleep(4000);
        return { load, few, many: await usualReply(4), request };
      } finally {
        await bot.stop();
        rmSync(home, { recursive: true, force: true });
      }
    }),
});
