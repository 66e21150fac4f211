import { readFileSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { ANA, call, startBot, steps } from "../support/bot.ts";
import { newHome, runMull } from "../support/mull.ts";

test("mull config mends a broken file, and never prints a secret", async () => {
  const home = newHome();
  writeFileSync(home.envFile, "# mine\nMULL_PORT=eighty\n");
  const config = (args: string, input?: string) =>
    runMull(["config", ...args.split(" ")], { home, input, env: { MULL_PORT: "" } });
  expect(await config("get")).toMatchObject({ code: 1, stderr: expect.stringContaining("MULL_PORT must") });
  expect(await config("set port=80")).toMatchObject({ code: 0, stdout: expect.stringContaining("restarts") });
  expect(await config("set port ninety")).toMatchObject({ code: 1 });
  expect(await config("get port")).toMatchObject({ code: 0, stdout: "80\n" });
  const outputs = [await config("set OPENAI_API_KEY", "a-secret-key\n"), await config("get --json")];
  expect(JSON.stringify(outputs)).not.toContain("a-secret-key");
  await config("unset port");
  expect(readFileSync(home.envFile, "utf8")).toBe("# mine\nOPENAI_API_KEY=a-secret-key\n");
});

test("history, diff, undo, redo and usage work beside a running bot, whose chat is told", async () => {
  const bot = await startBot();
  bot.put("MEMORY.md", "- Likes coffee\n");
  bot.chat = steps(call("edit", { path: "MEMORY.md", old: "coffee", new: "tea" }));
  await bot.ask("remember tea", "Saved #1");
  const mull = (...args: string[]) => runMull(args, { home: bot.home });
  const json = async (...args: string[]) => JSON.parse((await mull(...args, "--json")).stdout);
  expect(await json("history")).toMatchObject([{ space: "telegram-1001", number: 1, state: "kept" }]);
  expect((await mull("diff", "1")).stdout).toContain("+- Likes tea");
  bot.put("MEMORY.md", "- Likes green tea\n");
  expect(await mull("undo", "1")).toMatchObject({ code: 1, stderr: expect.stringContaining("--force") });
  bot.put("MEMORY.md", "- Likes tea\n");
  expect(await json("undo")).toMatchObject({ state: "undone", changed: true });
  await bot.telegram.next(ANA, "From the operator: Undone #1");
  expect(bot.read("MEMORY.md")).toBe("- Likes coffee\n");
  expect(await mull("redo", "1", "--space", "telegram:1001")).toMatchObject({ code: 0 });
  expect(await mull("undo", "9")).toMatchObject({ code: 1 });
  expect(await json("usage")).toMatchObject({ rows: [{ purpose: "chat", calls: 2 }], total: { calls: 2 } });
});

test("mull chat with a question prints one answer, or fails and withdraws it", async () => {
  const bot = await startBot();
  const ask = (question: string, env = {}) =>
    runMull(["chat", question], { home: bot.home, env: { ...bot.env, ...env } });
  bot.chat = () => ({ status: 503, headers: { "retry-after-ms": "1" } });
  expect(await ask("first")).toMatchObject({ code: 1, stdout: "" });
  bot.chat = steps(call("bash", { command: "true" }));
  const waiting = await ask("second", { MULL_APPROVALS: "all" });
  expect(waiting).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining("approval") });
  bot.chat = () => "Paris";
  const before = bot.chats().length;
  const answered = await ask("Capital of France?");
  expect([answered.code, answered.stdout.trim(), bot.chats().length - before]).toEqual([0, "Paris", 1]);
});
