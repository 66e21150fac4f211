import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ANA, append, BEN, call, eventually, putFile, resultsIn, startBot, steps } from "../support/bot.ts";
import type { Reply } from "../support/fakes/model.ts";
import { runMull } from "../support/mull.ts";

test("the prompt is small, its prefix is stable, and usage counts the review", async () => {
  const bot = await startBot();
  await bot.ask("hi");
  await bot.ask("hi again");
  await bot.ask("and again");
  const [first, second, third] = bot.chats();
  expect(first!.size).toBeLessThan(8000);
  expect(third!.system).toBe(first!.system);
  expect(third!.body.tools).toEqual(first!.body.tools);
  expect(third!.body.messages.slice(0, 3)).toEqual(second!.body.messages.slice(0, 3));
  expect(third!.last.text).toMatch(/^and again\n\n<context>.*Now: \w{3} \d{4}-[^\n]*$/s);

  await bot.ask("/review", "nothing more to learn");
  await bot.ask("/status", /chat [1-9][\d,]*, background [1-9]/);
});

test("a stranger gets a code and costs no model call, until the claimed owner approves", async () => {
  const bot = await startBot({ MULL_ACCESS: undefined, MULL_OWNERS: undefined });
  const claim = /\/claim \w+/.exec(bot.mull.output)![0];
  const pair = /\/pair \w+/.exec((await bot.ask("my secret", "private", BEN)).text)![0];
  await bot.ask(pair, "private", BEN);
  await bot.ask("/claim WRONGONE", "private");
  await bot.ask(claim.toLowerCase(), "now the owner");
  await bot.ask(claim, "private", BEN);
  expect(bot.model.requests).toEqual([]);
  expect(bot.query("select * from messages")).toEqual([]);

  await bot.ask("/pair", pair);
  await bot.ask(pair, "can now chat");
  await bot.telegram.next(BEN, "You're in");
  await bot.ask("hello", "ok", BEN);
  await bot.ask("/pair", "Only an owner", BEN);
});

test("a message sent mid-run joins it at the next step, and commands answer meanwhile", async () => {
  const bot = await startBot();
  let answer = (_: Reply) => {};
  bot.chat = () => new Promise((resolve) => (answer = resolve));
  bot.telegram.say(ANA, "plan a trip");
  await eventually(() => expect(bot.chats()).toHaveLength(1));
  bot.telegram.say(ANA, "by train");
  await bot.ask("/status", "Now: working");
  bot.chat = () => "One plan";
  answer(call("ls", {}));
  await bot.telegram.next(ANA, "One plan");
  expect(bot.chats()[1]!.body.messages.map(({ role }: any) => role)).toEqual([
    "system",
    "user",
    "assistant",
    "tool",
    "user",
  ]);
  expect(bot.chats()).toHaveLength(2);
});

test("/stop ends a run and says what was done, and /new leaves earlier messages behind", async () => {
  const bot = await startBot();
  bot.chat = steps(append("MEMORY.md", "- Half done"), { hang: true });
  bot.telegram.say(ANA, "long job");
  await eventually(() => expect(bot.chats()).toHaveLength(2));
  await bot.ask("/stop", /Stopped.*Edited MEMORY.md.*Saved #1/s);
  await bot.ask("/stop", "Nothing is running");

  bot.chat = ({ lastUser }) => `re ${lastUser.split("\n")[0]}`;
  for (const text of ["before", "/new", "after"]) bot.telegram.say(ANA, text);
  await bot.telegram.next(ANA, "re before");
  await bot.telegram.next(ANA, "re after");
  expect(bot.chats().at(-1)!.body.messages).toHaveLength(2);
});

test("an empty reply is retried once, and then code tells what was done", async () => {
  const bot = await startBot();
  bot.chat = steps(append("MEMORY.md", "- Sesame allergy"), "");
  await bot.ask("remember it", /no answer.*edit: Edited MEMORY.md.*Saved #1/s);
  expect(bot.chats()).toHaveLength(3);
  expect(bot.read("MEMORY.md")).toBe("- Sesame allergy\n");
});

test("runs end at the step limit, and after the same failing call three times", async () => {
  const bot = await startBot({ MULL_MAX_CHAT_STEPS: "5" });
  bot.chat = () => call("read", { path: "missing.md" });
  await bot.ask("a", "kept failing");
  expect(bot.chats()).toHaveLength(3);
  bot.chat = () => call("ls", {});
  await bot.ask("b", "more steps");
  expect(bot.chats()).toHaveLength(8);
});

test("file tools stay inside the space, and replace only what the run has seen", async () => {
  const bot = await startBot();
  putFile(join(bot.home.root, "secret.txt"), "HOST SECRET");
  bot.put("knowledge/long.md", "A line\n".repeat(200));
  symlinkSync(bot.home.root, join(bot.folder(ANA), "knowledge/out"));
  symlinkSync(join(bot.home.root, "secret.txt"), join(bot.folder(ANA), "MEMORY.md"));
  const reads = [
    "../../../secret.txt",
    join(bot.home.root, "secret.txt"),
    "knowledge/out/secret.txt",
    "MEMORY.md",
    "shared/spaces",
    "shared/../../secret.txt",
  ];
  const writes = [
    "knowledge/out/new.txt",
    "MEMORY.md",
    "skills/x/.git/config",
    "shared/AGENT.md",
    "knowledge/long.md",
    "knowledge/long.md/below",
  ];
  const calls = [
    ...reads.map((path) => ({ name: "read", args: { path } })),
    ...writes.map((path) => ({ name: "write", args: { path, content: "x" } })),
    { name: "write", args: "{not json" },
    { name: "no_such_tool", args: {} },
  ];
  bot.chat = steps(
    { calls },
    { calls: [{ name: "write", args: { path: "output/cut.md", content: "half" } }], finish: "length" },
  );
  await bot.ask("try", "Done.");

  const results = resultsIn(bot.chats().at(-1)!);
  expect(results).toHaveLength(calls.length + 1);
  for (const result of results) expect(result).toMatch(/^Error: (?!.*fault on Mull)/);
  expect(JSON.stringify(bot.chats())).not.toContain("HOST SECRET");
  expect(readFileSync(join(bot.home.root, "secret.txt"), "utf8")).toBe("HOST SECRET");
  await bot.ask("/history", "No changes yet");
});

test("in an outage the person hears of it, and is answered when the model is back", async () => {
  const bot = await startBot();
  bot.chat = () => ({ status: 503 });
  bot.telegram.say(ANA, "are you there?");
  await bot.nextLater("Your message is kept");
  bot.chat = () => "Back again";
  await bot.nextLater("Back again");
  expect(bot.telegram.sent).toHaveLength(2);
});

test("a model that hangs is reported while Mull goes on waiting", async () => {
  const bot = await startBot();
  let answer = (_: Reply) => {};
  bot.chat = () => new Promise((resolve) => (answer = resolve));
  bot.telegram.say(ANA, "hello?");
  await eventually(() => expect(bot.chats()).toHaveLength(1));
  await bot.nextLater("hasn't answered yet");
  answer("Here");
  await bot.telegram.next(ANA, "Here");
});

test("a wrong key gives one message with the fix, and the kept message is answered once it is mended", async () => {
  const bot = await startBot();
  bot.model.key = "the-right-key";
  await bot.ask("hello", "OPENAI_API_KEY");
  await bot.mull.stop();
  expect(bot.mull.output).not.toContain(bot.env.OPENAI_API_KEY);
  await bot.start({ OPENAI_API_KEY: "the-right-key" });
  await bot.telegram.next(ANA, "ok");
  expect(bot.telegram.sent).toHaveLength(2);
});

test("missing git gives one message with the fix", async () => {
  const bot = await startBot();
  const { code, output } = await runMull(["start"], { env: { ...bot.env, PATH: "/nowhere" } });
  expect(code).toBe(1);
  expect(output.trim()).toMatch(/^[^\n]*Install git[^\n]*$/);
});

test("history that outgrows the window is cut between exchanges, and the latest message stays", async () => {
  const bot = await startBot();
  bot.put("files/big.txt", "word ".repeat(3000));
  const read = call("read", { path: "files/big.txt" });
  const script = steps(read, read, read, "Read it");
  bot.chat = (request) =>
    request.size > 24_000 ? { status: 400, error: "prompt is too long" } : script(request);
  for (const text of ["first", "second", "third"]) await bot.ask(text, "Read it");
  expect(bot.chats().at(-1)!.lastUser).toContain("third");
});

test("limits refuse quickly and clearly", async () => {
  const bot = await startBot({
    MULL_MAX_MESSAGE_CHARS: "50",
    MULL_MAX_MESSAGES_PER_MINUTE: "3",
    MULL_MAX_SPACE_MB: "1",
  });
  await bot.ask("x".repeat(51), "limit of 50 characters");
  for (let index = 0; index < 6; index++) bot.telegram.say(BEN, "/memory");
  await bot.telegram.next(BEN, "more than 3 messages a minute");
  bot.put("files/big.bin", Buffer.alloc(2 ** 20));
  await bot.ask("/remember one more thing", "space is full");
  await eventually(() => expect(bot.telegram.sent.filter(({ chatId }) => chatId === BEN)).toHaveLength(4));
});

test("a blocked bot ends the retries and shows in /status, and no message text is logged", async () => {
  const bot = await startBot({ MULL_LOG_LEVEL: "debug" });
  bot.telegram.intercept = (method) =>
    method === "sendMessage"
      ? { error_code: 403, description: "Forbidden: bot was blocked by the user" }
      : undefined;
  bot.telegram.say(ANA, "my private words");
  await eventually(() => expect(bot.query("select state from outbox")).toEqual([{ state: "failed" }]));
  bot.telegram.intercept = undefined;
  await bot.ask("/status", /Not delivered: 1 message.*blocked/);
  await bot.mull.stop();
  expect(bot.mull.output).toMatch(/"run":"\w{16}"/);
  expect(bot.mull.output).not.toContain("private words");
});
