import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call, putFile, startBot } from "../support/bot.ts";
import { type MullOptions, newHome, runMull } from "../support/mull.ts";

async function doctor(options: MullOptions) {
  const { code, stdout } = await runMull(["doctor", "--json"], options);
  const checks: { name: string; status: string; fix?: string }[] = JSON.parse(stdout).checks;
  const faults = checks.filter(({ status }) => status === "fault");
  expect(faults.filter(({ fix }) => !fix)).toEqual([]);
  return { code, faults: faults.map(({ name }) => name), stdout };
}

test("a healthy bot has no fault, and each broken part is named with its fix", async () => {
  const bot = await startBot();
  bot.chat = () => call("ping", { word: "mull" });
  expect(await doctor(bot)).toMatchObject({ code: 0, faults: [] });

  await bot.mull.stop();
  bot.chat = () => "I have no tools.";
  writeFileSync(bot.home.envFile, "MULL_IDLE_SECONDS=soon\n");
  writeFileSync(bot.home.configFile, "mcp: [");
  putFile(join(bot.home.spaces, "one/skills/bad/SKILL.md"), "---\nname: [\n");
  const result = await doctor({ home: bot.home, env: { ...bot.env, TELEGRAM_BOT_TOKEN: "1:wrong-token" } });
  expect(result).toMatchObject({
    code: 1,
    faults: ["Settings", "mull.yaml", "Skills", "Model", "Telegram token"],
  });
  expect(result.stdout).not.toContain("wrong-token");
}, 60_000);

test("a damaged database and a missing model do not stop the other checks", async () => {
  const home = newHome();
  writeFileSync(home.database, "not a database ".repeat(100));
  expect(await doctor({ home })).toMatchObject({ code: 1, faults: ["Store", "Model"] });
});
