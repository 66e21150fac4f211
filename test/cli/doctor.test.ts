import { chmodSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { packageRoot } from "../../src/base/package.ts";
import { call, putFile, startBot } from "../support/bot.ts";
import { type MullOptions, newFolder, newHome, runMull } from "../support/mull.ts";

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

test("an older Node gets one line, which names the version that package.json asks for", async () => {
  const { engines } = JSON.parse(readFileSync(join(packageRoot, "package.json"), "utf8"));
  const least = Number(engines.node.slice(">=".length));
  const older = join(newFolder(), "older.cjs");
  writeFileSync(older, `Object.defineProperty(process.versions, "node", { value: "${least - 1}.9.0" })`);
  expect(await runMull(["doctor"], { env: { NODE_OPTIONS: `--require ${older}` } })).toMatchObject({
    code: 1,
    output: `Mull needs Node.js ${least} or later, and this is ${least - 1}.9.0. See https://nodejs.org\n`,
  });
});

test("compiled code is cached only in a folder that no other user can reach", async () => {
  const TMPDIR = newFolder();
  const cache = join(TMPDIR, `mull-compiled-${process.geteuid!()}`);
  const runs = async (env = { TMPDIR }) =>
    expect(await runMull(["--version"], { env: { ...env, NODE_COMPILE_CACHE: undefined } })).toMatchObject({
      code: 0,
      stderr: "",
    });
  await runs();
  expect(readdirSync(cache)).not.toEqual([]);

  rmSync(cache, { recursive: true });
  mkdirSync(cache);
  chmodSync(cache, 0o777);
  await runs();
  expect(readdirSync(cache)).toEqual([]);

  rmSync(cache, { recursive: true });
  symlinkSync(newFolder(), cache);
  await runs();
  expect(readdirSync(cache)).toEqual([]);
  await runs({ TMPDIR: "/dev/null" });
});
