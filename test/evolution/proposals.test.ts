import { expect, test } from "vitest";
import { ANA, append, type Bot, call, conclude, startBot, steps } from "../support/bot.ts";

async function proposed(bot: Bot, words = "I am vegetarian", edit = append("MEMORY.md", "- Vegetarian")) {
  bot.review = steps(edit, conclude("no meat from now on", words));
  await bot.ask(words, "ok");
  return bot.ask("/review", "Proposed");
}

test("a proposal shows its diff, changes nothing, survives a restart, and lands once on Keep", async () => {
  const bot = await startBot({ MULL_EVOLUTION: "propose" });
  const proposal = await proposed(bot);
  expect(proposal.text).toMatch(/no meat from now on.*I am vegetarian.*\+- Vegetarian/s);
  expect(bot.files()).toEqual({});
  await bot.ask("/status", "Reviews: up to date");
  await bot.ask("/evolution auto", "nothing looser");

  await bot.crashAndRestart();
  bot.put("MEMORY.md", "- By hand\n");
  bot.telegram.press(ANA, await bot.ask("/proposals", "Proposed"), "Keep");
  await bot.telegram.next(ANA, "Learned #1");
  expect(bot.read("MEMORY.md")).toBe("- Vegetarian\n- By hand\n");
  bot.telegram.press(ANA, proposal, "Keep");
  await bot.telegram.next(ANA, "kept already");
  await bot.ask("/undo", "Undone #1");
  expect(bot.read("MEMORY.md")).toBe("- By hand\n");
});

test("a proposal that was discarded, has expired or no longer fits changes nothing", async () => {
  const bot = await startBot();
  await bot.ask("/evolution Propose", "set to propose");
  bot.put("MEMORY.md", "- Lives in Oslo\n");
  const discarded = await proposed(bot);
  bot.telegram.press(ANA, discarded, "Discard");
  bot.telegram.press(ANA, discarded, "Keep");
  await bot.telegram.next(ANA, "discarded already");

  const stale = await proposed(
    bot,
    "I moved to Rome",
    call("edit", { path: "MEMORY.md", old: "Oslo", new: "Rome" }),
  );
  bot.put("MEMORY.md", "- Lives in Bergen\n");
  bot.telegram.press(ANA, stale, "Keep");
  await bot.telegram.next(ANA, "edited since");
  bot.query("update proposals set created_at = created_at - 8 * 86400000");
  bot.telegram.press(ANA, stale, "Keep");
  await bot.telegram.next(ANA, "expired");
  expect(bot.read("MEMORY.md")).toBe("- Lives in Bergen\n");
});

test("a space can turn reviews off", async () => {
  const bot = await startBot();
  await bot.ask("/evolution off", "set to off");
  await bot.ask("hello", "ok");
  await bot.ask("/review", "turned off");
});

test("a note in the person's night arrives without a sound", async () => {
  for (const [hour, silent] of [
    [2, true],
    [14, undefined],
  ] as const) {
    const offset = ((hour - new Date().getUTCHours() + 36) % 24) - 12;
    const bot = await startBot({ MULL_TIMEZONE: `Etc/GMT${offset > 0 ? "-" : "+"}${Math.abs(offset)}` });
    await bot.teach("I am vegetarian", append("MEMORY.md", "- Vegetarian"));
    const note = bot.telegram.calls.find(({ params }) => params.text?.startsWith("Learned"));
    expect(note!.params.disable_notification || undefined).toBe(silent);
  }
});
