import { truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ANA, append, BEN, call, conclude, eventually, resultsIn, startBot, steps } from "../support/bot.ts";

const MB = 2 ** 20;
const SMALL_HEAP = { NODE_OPTIONS: "--max-old-space-size=256" };

const lines = (count: number) =>
  Array.from({ length: count }, (_, index) => `- Shelf ${index} holds jars\n`).join("");

test("a message at the limit is read whole, and one past it is refused and leaves the chat as it was", async () => {
  const bot = await startBot(SMALL_HEAP);
  const longest = "x".repeat(100_000);
  await bot.ask(longest, "ok", BEN);
  expect(bot.chats()[0]!.lastUser.includes(longest)).toBe(true);

  await bot.ask("I keep bees", "ok");
  await bot.ask(`${longest}x`, "limit of 100,000 characters");
  await bot.ask("What do I keep?", "ok");
  const sent = JSON.stringify(bot.chats().at(-1)!.body);
  expect(sent).toContain("I keep bees");
  expect(sent).not.toContain("xxxx");
});

test("a full space refuses a save, keeps what it has, and can still undo", async () => {
  const bot = await startBot(SMALL_HEAP);
  await bot.ask("/remember Keeps bees", "Saved #1");
  await bot.ask("/remember Likes tea", "Saved #2");
  bot.put("files/big.bin", "");
  truncateSync(join(bot.folder(ANA), "files/big.bin"), 1024 * MB);
  await bot.ask("/remember Rows on Sundays", "space is full (1024 MB)");
  expect(bot.read("MEMORY.md")).toBe("- Keeps bees\n- Likes tea\n");
  await bot.ask("/undo", "Undone #2");
  expect(bot.read("MEMORY.md")).toBe("- Keeps bees\n");
});

test("a flood is told of once, what came before the limit is answered, and owners are exempt", async () => {
  const bot = await startBot(SMALL_HEAP);
  for (const person of [BEN, ANA])
    for (let count = 1; count <= 100; count++) bot.telegram.say(person, `Number ${count}.`);
  bot.chat = ({ body }) => `Heard ${JSON.stringify(body).match(/Number \d+\./g)?.length}.`;
  await bot.telegram.next(BEN, "Heard 60.");
  await bot.telegram.next(ANA, "Heard 100.");
  const refusals = bot.telegram.sent.filter(({ text }) => text.includes("more than 60 messages a minute"));
  expect(refusals.map(({ chatId }) => chatId)).toEqual([BEN]);
});

test("a review ends after 12 steps, lands nothing, and can be asked for again", async () => {
  const bot = await startBot(SMALL_HEAP);
  bot.review = steps(append("MEMORY.md", "- Vegetarian"), ...Array(20).fill(call("ls", {})));
  await bot.ask("I am vegetarian", "ok");
  await bot.ask("/review", /within its steps.*Nothing was changed/);
  expect(bot.reviews()).toHaveLength(12);
  expect(bot.files()).toEqual({});

  bot.review = steps(append("MEMORY.md", "- Vegetarian"), conclude("No meat", "I am vegetarian"));
  await bot.ask("/review", "Learned #1");
});

test("the prompt holds the two ends of a long MEMORY.md and says so, and the middle can be found", async () => {
  const bot = await startBot(SMALL_HEAP);
  const memory = `${lines(1000)}- The safe is behind the piano\n${lines(1000)}`;
  bot.put("MEMORY.md", memory);
  bot.chat = steps(call("memory_search", { query: "piano" }));
  await bot.ask("Hello", "Done.");
  const request = bot.chats().at(-1)!;
  const shown = /<file path="MEMORY.md">\n(.*?)\n<\/file>/s.exec(request.system)![1]!;
  expect(shown.replace("\n[…]\n", "").length).toBeLessThanOrEqual(8000);
  expect(shown).toMatch(/^- Shelf 0 .*- Shelf 999 holds jars$/s);
  expect(request.system).toContain("The middle of MEMORY.md is left out");
  expect(request.system).not.toContain("piano");
  expect(resultsIn(request)[0]).toContain("The safe is behind the piano");
  expect(bot.read("MEMORY.md")).toBe(memory);
});

test("a MEMORY.md past the size of a file is named to the model, and is left as it is", async () => {
  const bot = await startBot(SMALL_HEAP);
  bot.put("MEMORY.md", Buffer.alloc(20 * MB + 1, "- Tea\n"));
  await bot.ask("Hello", "ok");
  expect(bot.chats()[0]!.system).toContain("MEMORY.md is larger than the limit of 20 MB");
  await bot.ask("/remember Keeps bees", "larger than the limit of 20 MB");
  expect(bot.read("MEMORY.md").length).toBe(20 * MB + 1);
});

test("a long tool result is cut, and a command that runs too long is stopped with its files kept", async () => {
  const bot = await startBot({ ...SMALL_HEAP, MULL_MAX_SHELL_SECONDS: "3" });
  bot.put("files/big.txt", lines(700_000));
  bot.chat = steps(
    call("read", { path: "files/big.txt" }),
    call("bash", { command: "echo kept > files/early.txt; sleep 100" }),
  );
  await bot.clock.hold();
  bot.telegram.say(ANA, "Go");
  await eventually(() => expect(bot.read("files/early.txt")).not.toBe(""));
  await bot.nextLater("Done.");
  const [read, shell] = resultsIn(bot.chats().at(-1)!);
  expect(read!.length).toBeLessThanOrEqual(16_000);
  expect(read).toMatch(/\[Lines 1 to \d+ of 700000\.\]$/);
  expect(shell).toContain("Stopped: it ran for more than 3 s");
  expect(bot.read("files/early.txt")).toBe("kept\n");
});

test("a file of nothing but line breaks cannot use up the heap", async () => {
  const bot = await startBot(SMALL_HEAP);
  const breaks = `first${"\n".repeat(20 * MB - 10)}last`;
  bot.put("files/breaks.txt", breaks);
  bot.chat = steps(call("read", { path: "files/breaks.txt" }));
  await bot.ask("Go", "Done.");
  expect(resultsIn(bot.chats().at(-1)!)[0]).toMatch(/^first\n.*\[Lines 1 to \d+ of 20971511\.\]$/s);
});

test("more people with notes than there are open indexes are all answered at once", async () => {
  const bot = await startBot(SMALL_HEAP);
  const people = Array.from({ length: 100 }, (_, index) => 2000 + index);
  for (const person of people) bot.put("memory/2026-01-05.md", lines(40), person);
  bot.chat = steps(call("memory_search", { query: "jars" }), ({ last }) => last.text);
  for (const person of people) bot.telegram.say(person, "Where are they?");
  for (const person of people)
    expect((await bot.telegram.next(person, /holds jars|Nothing found/)).text).toContain("holds jars");
});
