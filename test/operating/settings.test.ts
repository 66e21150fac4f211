import { readFileSync, writeFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { changeSettings, describeSettings } from "../../src/operating/settings.ts";
import { BEN, call, eventually, startBot } from "../support/bot.ts";
import { openCore } from "../support/core.ts";
import { startFakeModel } from "../support/fakes/model.ts";
import { newHome, spawnMull } from "../support/mull.ts";

test("each change says when it takes effect, and no secret is shown back", async () => {
  const core = await openCore({ MULL_MAX_JOBS: "5" });
  const changes = {
    "idle-seconds": "30",
    MULL_PORT: "9",
    MULL_MAX_JOBS: "7",
    OPENAI_API_KEY: "a-secret-key",
  };
  const effects = await changeSettings(core, changes);
  expect(effects.map(({ effect }) => effect)).toEqual(["live", "restart", "overridden", "live"]);
  expect(core.settings).toMatchObject({ MULL_IDLE_SECONDS: 30, MULL_PORT: 6855, MULL_MAX_JOBS: 5 });
  await changeSettings(core, { MULL_IDLE_SECONDS: null, SEARXNG_URL: "http://me:a-secret@localhost" });
  expect(core.settings.MULL_IDLE_SECONDS).toBe(600);
  expect(JSON.stringify([effects, describeSettings(core)])).not.toContain("a-secret");
});

test("a wrong value or a change that would leave no model saves nothing", async () => {
  const home = newHome();
  const text = "OPENAI_API_KEY=key\nMULL_MODEL=one\n";
  writeFileSync(home.envFile, text);
  const core = await openCore({}, home);
  await expect(changeSettings(core, { MULL_MODEL: "two", MULL_MAX_JOBS: "many" })).rejects.toThrow(
    "whole number",
  );
  await expect(changeSettings(core, { MULL_MODEL: null })).rejects.toThrow("MULL_MODEL is not set");
  await expect(changeSettings(core, { MULL_MODEL: "a\nMULL_ACCESS=open" })).rejects.toThrow("one line");
  expect(readFileSync(home.envFile, "utf8")).toBe(text);
});

test("a running bot takes up an edit, and keeps the last good settings through a bad one", async () => {
  const bot = await startBot();
  const answer = async (text: string, person?: number) => (await bot.ask(text, "", person)).text;
  writeFileSync(bot.home.envFile, "MULL_MAX_MESSAGE_CHARS=20\nMULL_HOST_SHELL=on\n");
  await bot.mull.printed("Waiting for a restart: MULL_HOST_SHELL");
  writeFileSync(bot.home.envFile, "MULL_MAX_MESSAGE_CHARS=lots\n");
  await bot.mull.printed("last good settings");
  expect(await answer("x".repeat(30))).toContain("20 characters");
  expect(await answer("/status")).toContain("MULL_MAX_MESSAGE_CHARS must be a whole number");
  expect(await answer("/status", BEN)).not.toContain("MULL_MAX");
});

test("only owners change settings from chat, and only harmless ones", async () => {
  const bot = await startBot();
  const answer = async (text: string, person?: number) => (await bot.ask(text, "", person)).text;
  expect(await answer("/settings idle_seconds 90")).toContain("MULL_IDLE_SECONDS is now 90");
  expect(await answer("/settings idle_seconds 5", BEN)).toContain("Only an owner");
  expect(await answer("/model other", BEN)).toContain("Only an owner");
  expect(await answer("/model other")).toContain("environment");
  for (const name of [
    "OPENAI_BASE_URL",
    "OPENAI_API_KEY",
    "MULL_HOST_SHELL",
    "MULL_OWNERS",
    "MULL_APPROVALS",
  ])
    expect(await answer(`/settings ${name} on`)).toContain("only by the operator");
  expect(readFileSync(bot.home.envFile, "utf8")).toBe("MULL_IDLE_SECONDS=90\n");
});

test("a new model and a new key are used without a restart, and the key stays out of the log", async () => {
  const model = await startFakeModel(({ body, toolNames, lastUser }) => {
    if (body.model === "typo") return { status: 404, error: "The model typo does not exist" };
    if (lastUser.includes("leak")) return { status: 400, error: "bad second-secret-key" };
    return toolNames.includes("ping") ? call("ping", { word: "mull" }) : `I am ${body.model}`;
  });
  onTestFinished(() => model.close());
  const home = newHome();
  writeFileSync(home.envFile, `OPENAI_BASE_URL=${model.url}\nMULL_MODEL=first\n`);
  const mull = spawnMull(["chat"], { home });
  const say = (text: string, answer: string) => mull.stdin.write(`${text}\n`) && mull.printed(answer);
  await say("/model typo", "Nothing was changed");
  await say("/model second", "is now second");
  await say("who?", "I am second");

  const log = () => readFileSync(`${home.logs}/mull.log`, "utf8");
  writeFileSync(home.envFile, "OPENAI_API_KEY=second-secret-key\n", { flag: "a" });
  await eventually(() => expect(log()).toContain("OPENAI_API_KEY"));
  await say("leak", "/new");
  expect(model.requests.at(-1)?.headers.authorization).toBe("Bearer second-secret-key");
  expect(log()).not.toContain("second-secret-key");
});
