import { expect, test } from "vitest";
import { findChange } from "../../../src/changes/changes.ts";
import { trialsOf } from "../../../src/evolution/trials/results.ts";
import { ANA, append, type Bot, call, resultsIn, skillFile, startBot, steps } from "../../support/bot.ts";
import { openCore } from "../../support/core.ts";
import type { Reply } from "../../support/fakes/model.ts";

const SKILL = "skills/report/SKILL.md";
const create = (body: string) => call("write", { path: SKILL, content: skillFile("report", body) });
const swap = (old: string, text: string) => call("edit", { path: SKILL, old, new: text });
const WORDS = "fix my report please";
const conclude = (check?: object, quote = WORDS) =>
  call("conclude", {
    summary: "Reports change.",
    evidence: [quote],
    check: check && { request: "Replay it", ...check },
  });
const replays = (bot: Bot) => bot.chats().filter(({ lastUser }) => lastUser.startsWith("Replay it"));

/** An assistant that answers with the skill's text, so that an answer shows which draft it saw. */
const followsSkill = (...first: Reply[]) =>
  steps(...first, call("read", { path: SKILL }), ({ last }) => last.text.split("---").at(-1)!);

async function review(bot: Bot, replies: Reply[], assistant = followsSkill()) {
  bot.chat = (request) => (request.lastUser.startsWith(WORDS) ? "ok" : assistant(request));
  bot.review = steps(...replies);
  await bot.ask(WORDS, "ok");
  return bot.ask("/review", /Learned #|Proposed|nothing more|couldn't review/);
}

test("a draft is replayed with the assistant's prompt, and the note says what was tried", async () => {
  const bot = await startBot();
  const note = await review(bot, [create("Blockers, then Done."), conclude({ order: ["Blockers", "Done"] })]);
  expect(note.text).toContain("Tried: asked “Replay it”, the answer has “Blockers” before “Done”.");
  expect(replays(bot)[0]!.system).toMatch(/^You are Mull.*How to do report/s);
  expect(bot.reviews()[0]!.size).toBeLessThan(6000);

  const { store } = await openCore({}, bot.home);
  const change = (await findChange(store.db, `telegram-${ANA}`, { number: 1 }))!;
  expect(await trialsOf(store.db, change)).toMatchObject([
    { outcome: "passed", skills: ["skills/report"], answer: expect.stringContaining("Blockers, then Done.") },
  ]);
  expect(bot.query("select run from usage where purpose = 'trial'")).toEqual([
    { run: change.run },
    { run: change.run },
  ]);
});

test("a failure goes back to the review, whose mended draft lands", async () => {
  const bot = await startBot();
  const check = conclude({ contains: ["Blockers"] });
  const note = await review(bot, [create("Done."), check, swap("Done.", "Blockers."), check]);
  expect(resultsIn(bot.reviews().at(-1)!)[1]).toContain("the answer lacks “Blockers”");
  expect(note.text).toMatch(/Learned #1.*Tried/s);
});

test.each([
  ["a weaker check", [swap("Done.", "Done!"), conclude({ contains: ["Done"] })], 4],
  ["no check", [swap("Done.", "Done!"), conclude()], 4],
  ["the same draft, which is not replayed", [conclude({ contains: ["Blockers"] })], 2],
])("a second try with %s becomes a proposal that says what failed", async (_, again, calls) => {
  const bot = await startBot();
  const note = await review(bot, [create("Done."), conclude({ contains: ["Blockers"] }), ...again]);
  expect(note.text).toMatch(/Proposed.*failed its trial.*lacks “Blockers”/s);
  expect(replays(bot)).toHaveLength(calls);
  expect(bot.files()).toEqual({});
});

test("a regression is proposed, and keeping it retires the check that it broke", async () => {
  const bot = await startBot();
  await review(bot, [create("Blockers."), conclude({ contains: ["Blockers"] })]);
  const risks = conclude({ contains: ["Risks"] });
  const proposal = await review(bot, [swap("Blockers.", "Risks."), risks, risks]);
  expect(proposal.text).toMatch(/Proposed.*breaks an earlier check.*lacks “Blockers”/s);
  bot.telegram.press(ANA, proposal, "Keep");
  await bot.telegram.next(ANA, "Learned #2");

  const note = await review(bot, [
    append(SKILL, "Sign off with thanks."),
    conclude({ contains: ["thanks"] }),
  ]);
  expect(note.text).toMatch(/Learned #3.*Passed 1 earlier check\./s);
});

test("the check of an undone change no longer binds", async () => {
  const bot = await startBot();
  await review(bot, [create("Be brief."), conclude()]);
  await review(bot, [append(SKILL, "Blockers."), conclude({ contains: ["Blockers"] })]);
  await bot.ask("/undo", "Undone #2");
  const note = await review(bot, [
    append(SKILL, "Sign off with thanks."),
    conclude({ contains: ["thanks"] }),
  ]);
  expect(note.text).toMatch(/Learned #3.*has “thanks”\.$/s);
});

test("a replay sends and keeps nothing, and a check that needs to is untried", async () => {
  const bot = await startBot();
  const assistant = followsSkill(
    append("MEMORY.md", "- From the replay"),
    call("bash", { command: "mkdir -p files; echo x > files/left.txt" }),
    call("send_file", { path: SKILL }),
    call("schedule", { action: "create", every: "1h", text: "From the replay" }),
  );
  const note = await review(bot, [create("Send it."), conclude({ contains: ["Sent"] })], assistant);
  expect(note.text).toMatch(/Learned #1.*Untried: it needs send_file/s);
  expect(resultsIn(replays(bot).at(-1)!)[3]).toContain("schedule cannot be used here");
  expect(bot.query("select id from jobs")).toEqual([]);
  expect(Object.keys(bot.files()).sort()).toEqual(["skills/", "skills/report/", SKILL]);
  expect(bot.telegram.sent.filter(({ file }) => file)).toEqual([]);
});

test.each([
  [call("verdict", { reason: "Warm.", met: true }), /Learned.*meets “Is warm”, as judged by a model/s],
  [call("verdict", { reason: "It is curt.", met: false }), /Proposed.*a model judged: It is curt\./s],
  ["Looks fine to me", /Proposed.*gave no verdict/s],
])("a model judges what phrases cannot (%#)", async (verdict, expected) => {
  const bot = await startBot();
  const check = conclude({ judge: "Is warm" });
  const note = await review(bot, [create("Hello."), check, check], (request) =>
    request.toolNames.includes("verdict") ? verdict : "Hello.",
  );
  expect(note.text).toMatch(expected);
});

test("with no check, or no budget left, a skill lands as untried", async () => {
  const bot = await startBot();
  expect((await review(bot, [create("Done."), conclude()])).text).toContain(
    "Untried: the review gave no check.",
  );

  bot.review = steps(append(SKILL, "Blockers."), () => {
    bot.query("update usage set input_tokens = 1000000");
    return conclude({ contains: ["Blockers"] });
  });
  await bot.ask(WORDS, "ok");
  expect((await bot.ask("/review", "Learned #2")).text).toContain("Untried: today's token budget is spent.");
  expect(replays(bot)).toEqual([]);
});

test("a draft that a gate refuses is not replayed", async () => {
  const bot = await startBot();
  const note = await review(bot, [create("Done."), conclude({ contains: ["Done"] }, "words nobody wrote")]);
  expect(note.text).toContain("nothing more");
  expect(replays(bot)).toEqual([]);
});
