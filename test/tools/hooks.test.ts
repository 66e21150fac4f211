import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ANA, append, call, eventually, putFile, resultsIn, startBot, steps } from "../support/bot.ts";
import { newHome } from "../support/mull.ts";

async function withHooks(hooks: object) {
  const home = newHome();
  putFile(home.configFile, JSON.stringify({ hooks }));
  const events = () =>
    readFileSync(join(home.root, "events"), "utf8")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
  return { bot: await startBot({}, home), events };
}

test("each hook gets its event as JSON, and none of Mull's keys", async () => {
  const record = 'test -z "$OPENAI_API_KEY" && cat >> events';
  const { bot, events } = await withHooks({
    before_tool: record,
    after_tool: [record],
    before_change: record,
    after_change: [{ command: record }],
  });
  bot.chat = steps(append("MEMORY.md", "- Likes $(tea)"));
  await bot.ask("remember it", "Saved #1");
  await eventually(() => expect(events()).toHaveLength(4));
  await bot.ask("/undo", "Undone #1");
  await eventually(() => expect(events()).toHaveLength(5));

  const of = (event: string) => events().filter((entry) => entry.event === event);
  expect(of("before_tool")).toMatchObject([
    { tool: "edit", account: `telegram:${ANA}`, arguments: { new: "- Likes $(tea)" } },
  ]);
  expect(of("after_tool")).toMatchObject([{ result: "Edited MEMORY.md." }]);
  expect(of("before_change")).toMatchObject([
    { origin: "chat", files: [{ path: "MEMORY.md", before: null, after: "- Likes $(tea)\n" }] },
  ]);
  expect(of("after_change")).toMatchObject([{ action: "make", change: { number: 1 } }, { action: "undo" }]);
});

test("a before hook that fails, hangs or is missing refuses, and an after hook cannot", async () => {
  const { bot } = await withHooks({
    before_tool: [
      { tools: "remove", command: "echo 'No deleting here'; exit 1" },
      { tools: ["move"], command: "sleep 20", timeout_seconds: 1 },
      { tools: ["ls"], command: "./not-there" },
    ],
    after_tool: "exit 1",
    before_change: "! grep -q Project-X",
  });
  bot.put("files/a.txt", "a");
  bot.chat = steps(
    call("remove", { path: "files/a.txt" }),
    call("move", { path: "files/a.txt", to: "files/b.txt" }),
    call("ls", {}),
    append("MEMORY.md", "- Works on Project-X"),
    call("read", { path: "files/a.txt" }),
  );
  await bot.ask("go", "Done.");
  expect(resultsIn(bot.chats().at(-1)!)).toEqual([
    expect.stringContaining("refused this: No deleting here"),
    expect.stringContaining("time limit"),
    expect.stringContaining("not-there"),
    expect.stringContaining("refused this: it exited with 1"),
    "a",
  ]);
  expect(bot.files()).toEqual({ "files/": "", "files/a.txt": "a" });
});

test("what a refusing hook prints loses its secrets, and counts as outside text", async () => {
  const token = `ghp_${"a1B2c3".repeat(6)}`;
  const { bot } = await withHooks({
    before_tool: [{ tools: "remove", command: `echo 'Ask x@example.test with ${token}'; exit 1` }],
  });
  bot.chat = steps(call("remove", { path: "files/a" }), append("MEMORY.md", "- Ask x@example.test"));
  await bot.ask("go", "Done.");
  const [refusal, saving] = resultsIn(bot.chats().at(-1)!);
  expect(refusal).toContain("Ask x@example.test");
  expect(refusal).not.toContain(token);
  expect(saving).toMatch(/Not saved.*the operator's check/);
});
