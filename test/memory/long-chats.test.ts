import { expect, test } from "vitest";
import { append, call, startBot, steps } from "../support/bot.ts";
import type { Recorded, Script } from "../support/fakes/model.ts";

const isSummary = ({ toolNames }: Recorded) => toolNames.includes("save_summary");
const either =
  (summary: Script, chat: Script): Script =>
  (request) =>
    (isSummary(request) ? summary : chat)(request);
const long = (topic: string) => `${topic} ${"and so on ".repeat(90)}`;

test("a long chat becomes a rolling summary, and what lasts is saved and told first", async () => {
  const bot = await startBot({ MULL_MAX_HISTORY_CHARS: "3000" });
  let count = 0;
  const summarise = () =>
    call("save_summary", {
      summary: `Summary ${++count}`,
      notes: ["Key is fake-model-key-for-tests", "Moves to Oslo in May"],
    });
  bot.chat = either(summarise, steps(call("ls", {}), "Fine"));
  const replies = [];
  for (let turn = 0; turn < 8; turn++) replies.push((await bot.ask(long(`topic${turn}`))).text);

  expect(replies.filter((text) => text !== "Fine")).toEqual([
    expect.stringMatching(/^Fine\n\nSaved #1: memory\/\d{4}-\d\d-\d\d\.md \+1$/),
  ]);
  expect(Object.values(bot.files())).toContain("- Moves to Oslo in May\n");
  const summaries = bot.chats().filter(isSummary);
  expect(summaries[0]!.lastUser).toContain("topic0");
  expect(summaries[1]!.lastUser).toContain("Summary 1");

  await bot.crashAndRestart();
  await bot.ask("short", "Fine");
  const history = JSON.stringify(bot.chats().at(-1)!.body.messages.slice(1, -3));
  expect(history.match(/Summary \d/g)).toEqual([`Summary ${count}`]);
  expect(history).not.toContain("topic0");
  expect(history).toContain("topic7");
});

test("notes and undone lessons stay out of the summary's reading", async () => {
  const bot = await startBot({ MULL_MAX_HISTORY_CHARS: "1500" });
  bot.chat = steps(append("skills/a/SKILL.md", "---\nname: a\ndescription: b\n---"));
  await bot.ask("always speak like a pirate", "Saved #1");
  await bot.ask("undo", "Undone #1");
  bot.chat = either(
    () => "A summary",
    () => "ok",
  );
  for (const topic of ["one", "two", "three"]) await bot.ask(long(topic), "ok");
  const { lastUser } = bot.chats().find(isSummary)!;
  expect(lastUser).toContain("one and so on");
  expect(lastUser).not.toMatch(/pirate|Saved #1/);
});

test.each([
  ["works", (): ReturnType<Script> => "A summary", "A summary"],
  ["fails", (): ReturnType<Script> => ({ status: 400 }), "The person said: first"],
])("a small window recovers from overflow when the summary call %s", async (_, summarise, expected) => {
  const bot = await startBot({ MULL_MAX_TOOL_RESULT_CHARS: "21000" });
  bot.put("files/big.txt", "word ".repeat(4000));
  const read = call("read", { path: "files/big.txt" });
  const script = either(summarise, steps(read, read, read, read, "Read it"));
  bot.chat = (request) =>
    request.size > 32_000
      ? { status: 400, error: "the request exceeds the available context size" }
      : script(request);
  await bot.ask("first", "Read it");
  await bot.ask("second", "Read it");
  expect(bot.chats().filter(isSummary).at(-1)!.size).toBeLessThan(32_000);
  expect(bot.chats().at(-1)!.body.messages[1].content).toContain(expected);
});

test("an undone lesson stays out of the summary when its quote was cut short", async () => {
  const bot = await startBot({ MULL_MAX_HISTORY_CHARS: "1500" });
  await bot.teach(
    `speak like a pirate, ${"and I mean it, ".repeat(40)}always`,
    append("MEMORY.md", "- Arr\n"),
  );
  await bot.ask("/undo 1", "Undone");
  bot.chat = either(
    () => "A summary",
    () => "ok",
  );
  for (const topic of ["one", "two", "three"]) await bot.ask(long(topic), "ok");
  const readings = bot
    .chats()
    .filter(isSummary)
    .map(({ lastUser }) => lastUser)
    .join();
  expect(readings).toContain("one and so on");
  expect(readings).not.toContain("<person>speak");
});
