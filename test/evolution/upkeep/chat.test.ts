import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ANA, append, BEN, call, skillFile, startBot, steps } from "../../support/bot.ts";

const SKILL = "skills/invoices/SKILL.md";

test("a save is tidied, explained, and undone from where it now stands", async () => {
  const bot = await startBot();
  bot.chat = steps(append("MEMORY.md", "- Drinks green tea"), "Noted.");
  await bot.ask("Remember that I drink green tea", "Saved #1");
  await bot.ask("/remember Likes tea in the morning", "Saved #2");
  await bot.ask("/remember Lives in Oslo", "Saved #3");
  bot.chat = steps(
    call("tidy", { edits: [{ op: "merge", lines: [1, 2], text: "Drinks green tea in the morning" }] }),
  );
  await bot.ask("/tidy", "Tidied #4: 1 duplicate merged");
  expect((await bot.ask("/history", "4 kept")).text).toMatch(/#4 .* tidied .* \d+ tokens/);

  const why = await bot.ask("/why green tea", "Tidied in #4");
  expect(why.text).toMatch(/From #1 on \d{4}.*\nYou said: “Remember that I drink green tea”/);
  bot.telegram.press(ANA, why, "Undo #1");
  await bot.telegram.next(ANA, "Undone #1");
  await bot.ask("/undo 4", "Undone #4");
  expect(bot.read("MEMORY.md")).toBe("- Likes tea in the morning\n- Lives in Oslo\n");
});

test("a skill becomes active when read, leaves the prompt when archived, and returns when run", async () => {
  const bot = await startBot();
  bot.chat = steps(append(SKILL, skillFile("invoices", "Add the tax.")), "Noted.");
  await bot.ask("Make a skill for invoices", "Saved #1");
  await bot.ask("/tidy", "nothing to tidy");
  bot.chat = steps(call("read", { path: SKILL }), "Here it is.");
  await bot.ask("One bill, please", "Here it is");
  await bot.ask("/tidy", /Tidied #2: .*active/);

  bot.chat = () => "ok";
  await bot.ask("/skill archive Invoices", "Archived invoices");
  await bot.ask("hello", "ok");
  expect(bot.chats().at(-1)?.body.messages[0].content).not.toContain(SKILL);
  await bot.ask("/invoices for March", "ok");
  await bot.ask("/tidy", /Tidied #4: .*active/);
});

test("an owner publishes just what was shown, and can take it back", async () => {
  const bot = await startBot();
  const shared = join(bot.home.workspace, SKILL);
  bot.put(SKILL, skillFile("invoices", "Add the tax."));
  await bot.ask("/skill publish invoices", "Only an owner", BEN);
  const stale = await bot.ask("/skill publish invoices", "+Add the tax.");
  bot.put(SKILL, skillFile("invoices", "Add the fee."));
  bot.telegram.press(ANA, stale, "Publish");
  await bot.telegram.next(ANA, "has changed since");
  expect(existsSync(shared)).toBe(false);

  bot.telegram.press(ANA, await bot.ask("/skill publish invoices", "+Add the fee."), "Publish");
  await bot.telegram.next(ANA, "#1: Published invoices");
  expect(readFileSync(shared, "utf8")).toBe(skillFile("invoices", "Add the fee."));
  await bot.ask("/skills", "invoices", BEN);
  await bot.ask("/diff 1", `+++ shared/${SKILL}`);
  await bot.ask("/undo", "Undone #1");
  expect(existsSync(shared)).toBe(false);
  await bot.ask("/redo", "Restored #1");
  expect(existsSync(shared)).toBe(true);
});
