import { execFileSync } from "node:child_process";
import { chmodSync, existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import {
  ANA,
  append,
  call,
  conclude,
  eventually,
  putFile,
  skillFile,
  startBot,
  steps,
} from "../support/bot.ts";
import { newFolder } from "../support/mull.ts";

test("a message survives kill -9 mid-run, and its finished tool call is not repeated", async () => {
  const bot = await startBot();
  const save = {
    calls: [{ name: "edit", args: { path: "MEMORY.md", old: "", new: "- Once" } }],
    reasoning: "private thoughts",
  };
  bot.chat = steps(save, { hang: true });
  bot.telegram.say(ANA, "remember once");
  await eventually(() => expect(bot.chats()).toHaveLength(2));
  bot.chat = steps(save, "Noted.");
  await bot.crashAndRestart();

  expect((await bot.telegram.next(ANA)).text).toBe("Noted.\n\nSaved #1: MEMORY.md +1");
  expect(bot.read("MEMORY.md")).toBe("- Once\n");
  expect(bot.chats()).toHaveLength(3);
  expect(bot.chats()[2]!.body.messages.at(-2).reasoning_content).toBe("private thoughts");
});

test("a review killed midway leaves nothing, and runs again after the restart", async () => {
  const bot = await startBot({ MULL_IDLE_SECONDS: "1" });
  const edits = [
    append("MEMORY.md", "- Vegetarian"),
    call("write", { path: "skills/meals/SKILL.md", content: skillFile("meals", "No meat.") }),
  ];
  bot.review = steps(...edits, { hang: true });
  await bot.ask("I am vegetarian");
  await bot.later(() => expect(bot.reviews()).toHaveLength(3));
  await bot.mull.kill();
  expect(bot.files()).toEqual({});
  expect(existsSync(join(bot.home.history, `telegram-${ANA}.git`))).toBe(false);

  bot.review = steps(...edits, conclude("no meat", "I am vegetarian"));
  await bot.start();
  await bot.nextLater("Learned #1");
  expect(bot.read("MEMORY.md")).toBe("- Vegetarian\n");
});

/** A git that kills the Mull which called it, just before or after the nth import. */
function gitThatKills(nth: number, when: "before" | "after") {
  const folder = newFolder();
  const git = execFileSync("sh", ["-c", "command -v git"], { encoding: "utf8" }).trim();
  const kill = `case "$*" in *fast-import*) echo >> ${folder}/count; [ $(wc -l < ${folder}/count) = ${nth} ] && kill -9 $PPID && exit 1;; esac`;
  const run = `${git} "$@" || exit`;
  putFile(
    join(folder, "git"),
    `#!/bin/sh\n${when === "before" ? `${kill}\n${run}` : `${run}\n${kill}`}\nexit 0\n`,
  );
  chmodSync(join(folder, "git"), 0o755);
  return { PATH: `${folder}:${process.env.PATH}` };
}

// The imports of a first landing: the empty start, the hand edits, the change, and moving the branch.
test.each([
  [1, "after"],
  [2, "after"],
  [3, "after"],
  [4, "before"],
  [4, "after"],
] as const)("a landing killed at import %i (%s) happens exactly once", async (nth, when) => {
  const bot = await startBot(gitThatKills(nth, when));
  bot.put("MEMORY.md", "- By hand\n");
  bot.chat = steps(append("MEMORY.md", "- Once"));
  bot.telegram.say(ANA, "remember once");
  expect((await bot.mull.exited).signal).toBe("SIGKILL");
  await bot.start();

  await bot.telegram.next(ANA, "Saved #1: MEMORY.md +1");
  expect(bot.read("MEMORY.md")).toBe("- By hand\n- Once\n");
  expect(bot.git("log", "--format=%s")).toBe("Change #1 (chat)\nEdit by hand\nStart\n");
  await bot.ask("undo", "Undone #1");
  expect(bot.read("MEMORY.md")).toBe("- By hand\n");
});

test("recovery finishes files that a crash left behind, and keeps a hand edit made meanwhile", async () => {
  const bot = await startBot(gitThatKills(4, "before"));
  bot.put("MEMORY.md", "- First\n");
  bot.review = steps(
    append("MEMORY.md", "- Learned"),
    append("memory/note.md", "Note"),
    conclude("x", "learn this"),
  );
  await bot.ask("learn this");
  bot.telegram.say(ANA, "/review");
  await bot.mull.exited;
  bot.put("MEMORY.md", "- Typed meanwhile\n- First\n");
  await bot.start();

  await bot.telegram.next(ANA, "Learned #1");
  expect(bot.read("MEMORY.md")).toBe("- Typed meanwhile\n- First\n- Learned\n");
  expect(bot.read("memory/note.md")).toBe("Note\n");
  expect(bot.reviews()).toHaveLength(3);
});

test("an undo that is repeated after a crash does not take back a second change", async () => {
  const bot = await startBot(gitThatKills(7, "before"));
  await bot.ask("/remember one", "Saved #1");
  await bot.ask("/remember two", "Saved #2");
  bot.telegram.say(ANA, "/undo");
  await bot.mull.exited;
  await bot.start();
  await bot.telegram.next(ANA, "Undone #2");
  expect(bot.read("MEMORY.md")).toBe("- one\n");
});

test("a long reply resumes at the part that failed, after a rate limit and after kill -9", async () => {
  const bot = await startBot();
  bot.chat = () => ["a", "b", "c"].map((letter) => letter.repeat(4000)).join("\n\n");
  let sends = 0;
  bot.telegram.intercept = (method) => {
    if (method !== "sendMessage") return undefined;
    if (++sends === 2) return { error_code: 429, parameters: { retry_after: 1 } };
    return sends === 4 ? new Promise(() => {}) : undefined;
  };
  bot.telegram.say(ANA, "go");
  await bot.later(() => expect(sends).toBe(4));
  await bot.mull.kill();
  await bot.start();
  await bot.nextLater("ccc");
  expect(bot.telegram.sent.map(({ text }) => text[0])).toEqual(["a", "b", "c"]);
});

test("SIGTERM finishes a quick run, and stores a slow one for the next start", async () => {
  const bot = await startBot();
  bot.chat = ({ lastUser }) =>
    lastUser.startsWith("slow") ? { hang: true } : { text: "quick answer", delayMs: 100 };
  bot.telegram.say(1, "slow");
  bot.telegram.say(2, "quick");
  await eventually(() => expect(bot.chats()).toHaveLength(2));
  await bot.clock.hold();
  const stopped = bot.mull.stop();
  await eventually(() => expect(bot.query("select state from outbox")).toEqual([{ state: "sent" }]));
  expect((await bot.clock.until(stopped)).code).toBe(0);
  expect(bot.telegram.sent.map(({ text }) => text)).toEqual(["quick answer"]);

  bot.chat = () => "late answer";
  await bot.start();
  await bot.telegram.next(1, "late answer");
});

test("messages sent while Mull was off are handled once each, also when delivered twice", async () => {
  const bot = await startBot();
  await bot.mull.stop();
  bot.telegram.say(1, "ten");
  bot.telegram.say(2, "eleven");
  const updates = bot.telegram.unconfirmed.slice();
  await bot.start();
  await Promise.all([bot.telegram.next(1), bot.telegram.next(2)]);
  await bot.mull.stop();
  for (const update of updates) bot.telegram.push(update);
  await bot.start();
  await bot.ask("last", "ok");
  expect(bot.telegram.sent).toHaveLength(3);
});
