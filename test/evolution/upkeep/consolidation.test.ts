import * as fc from "fast-check";
import { afterEach, expect, test, vi } from "vitest";
import { DAY } from "../../../src/base/time.ts";
import { findProposals } from "../../../src/changes/proposals.ts";
import { keepProposal } from "../../../src/evolution/proposals.ts";
import { historyOf } from "../../../src/evolution/upkeep/history.ts";
import { nightAfter, upkeepRunner } from "../../../src/evolution/upkeep/jobs.ts";
import { explain } from "../../../src/evolution/upkeep/why.ts";
import { setPreference } from "../../../src/store/preferences.ts";
import { NOTE, openSpace } from "./support.ts";

afterEach(() => void vi.useRealTimers());

const [TEA, MILK, OSLO] = ["- Drinks green tea", "- Takes no milk", "- Lives in Oslo"];
const BOTH = "- Drinks green tea, no milk";

/** #1 to #3 are lessons, #4 promotes the first, and #5 merges it with the second. */
async function twiceConsolidated() {
  const mull = await openSpace();
  await mull.learn(TEA, NOTE);
  await mull.learn(MILK);
  await mull.learn(OSLO);
  await mull.tidy(["promote", ["tea"]]);
  await mull.tidy(["merge", ["tea", "milk"], BOTH]);
  expect([mull.lines(), mull.text(NOTE)]).toEqual([[BOTH, OSLO], undefined]);
  return mull;
}

test("undo follows a lesson through two consolidations, and redo puts it back", async () => {
  const mull = await twiceConsolidated();
  expect(await mull.undo(1)).not.toContain("Nothing to change");
  expect([mull.lines(), mull.text(NOTE)]).toEqual([[MILK, OSLO], undefined]);
  await mull.redo(1);
  expect([mull.lines(), mull.text(NOTE)]).toEqual([[BOTH, OSLO], undefined]);
  await mull.undo(5);
  await mull.undo(4);
  expect([mull.lines(), mull.lines(NOTE)]).toEqual([[MILK, OSLO], [TEA]]);
});

test("after any undos and redos, each kept lesson stands once and no undone one does", async () => {
  const mull = await twiceConsolidated();
  const kept = new Set([1, 2, 3, 4, 5]);
  for (const number of [
    1,
    5,
    4,
    4,
    5,
    2,
    1,
    ...(await fc.sample(fc.integer({ min: 1, max: 5 }), { seed: 6, numRuns: 25 })),
  ]) {
    if (kept.delete(number)) expect(await mull.undo(number)).toContain("Undone");
    else expect(await mull.redo(kept.add(number) && number)).toContain("Restored");
    const all = [...mull.lines(), ...mull.lines(NOTE)];
    const counts = ["tea", "milk", "Oslo"].map((word) => all.filter((line) => line.includes(word)).length);
    expect(counts).toEqual([1, 2, 3].map((lesson) => Number(kept.has(lesson))));
  }
}, 60_000);

test("a merged line that was edited since is a clash, which can be overruled", async () => {
  const mull = await twiceConsolidated();
  mull.put("MEMORY.md", `${BOTH} or sugar\n${OSLO}\n`);
  expect(await mull.undo(1)).toMatch(/can't undo #1.*or sugar/s);
  await mull.undo(1, true);
  expect(mull.lines()).toEqual([MILK, OSLO]);
});

test("the newer line settles a contradiction, and undoing it brings the older back", async () => {
  const mull = await openSpace();
  await mull.learn(OSLO);
  await mull.learn("- Has moved to Bergen", NOTE);
  await mull.tidy(["settle", ["Bergen", "Oslo"]]);
  expect(mull.lines()).toEqual(["- Has moved to Bergen"]);
  await mull.undo(2);
  expect([mull.lines(), mull.text(NOTE)]).toEqual([[OSLO], undefined]);
});

test("lines past the budget are moved, and an undo restores the file byte for byte", async () => {
  const mull = await openSpace({ MULL_MAX_MEMORY_CHARS: "60" });
  const text = `\ufeff# Ana\r\n${[TEA, MILK, OSLO, "- Plays the cello"].join("\r\n")}\r\n`;
  mull.put("MEMORY.md", text);
  await mull.tidy();
  expect(mull.lines()).toEqual(["# Ana", MILK, OSLO, "- Plays the cello"]);
  expect(mull.lines("memory/older.md")).toEqual([TEA]);
  await mull.undo(1);
  expect([mull.text(), mull.text("memory/older.md")]).toEqual([text, undefined]);
});

test("a merge that adds an address, or uses a line twice, changes nothing", async () => {
  const mull = await openSpace();
  mull.put("MEMORY.md", `${TEA}\n${MILK}\n`);
  await mull.tidy(["merge", ["tea", "milk"], "Tea from shop.example"]);
  await mull.tidy(["settle", ["tea", "tea"]]);
  expect(mull.lines()).toEqual([TEA, MILK]);
});

test("a consolidation that was proposed is followed once it is kept", async () => {
  const mull = await openSpace({ MULL_EVOLUTION: "propose" });
  await mull.learn(TEA, NOTE);
  await mull.tidy(["promote", ["tea"]]);
  expect((await historyOf(mull.core.store.db, mull.space)).entries[0]).toMatchObject({
    tokens: 120,
    proposal: { state: "pending" },
  });
  const [proposal] = await findProposals(mull.core.store.db, mull.space, {});
  await keepProposal(mull.core, mull.space, proposal!.id);
  expect(mull.lines()).toEqual([TEA]);
  await mull.undo(1);
  expect(mull.lines()).toEqual([]);
});

test.each([
  ["promote", ["tea"], 2],
  ["settle", ["milk", "Oslo"], 3],
] as const)("a proposal to %s cannot be kept once its lesson is undone", async (op, words, lesson) => {
  const mull = await openSpace({ MULL_EVOLUTION: "propose" });
  await mull.learn(MILK, NOTE);
  await mull.learn(TEA, NOTE);
  await mull.learn(OSLO);
  await mull.tidy([op, [...words]]);
  await mull.undo(lesson);
  const before = [mull.text(), mull.text(NOTE)];
  const [proposal] = await findProposals(mull.core.store.db, mull.space, {});
  await expect(keepProposal(mull.core, mull.space, proposal!.id)).rejects.toThrow("has changed or gone");
  expect([mull.text(), mull.text(NOTE)]).toEqual(before);
});

const FILLER = `- ${"Collects old maps. ".repeat(51)}`.trim();

async function overBudget(oldest: string) {
  const mull = await openSpace({ MULL_MAX_MEMORY_CHARS: "1000" });
  for (const line of [oldest, OSLO, FILLER]) await mull.learn(line);
  return mull;
}

test("a demotion that was undone does not block later consolidations", async () => {
  const mull = await overBudget(TEA);
  await mull.tidy();
  expect(mull.lines("memory/older.md")).toEqual([TEA]);
  await mull.undo(4);
  await mull.tidy();
  expect([mull.lines(), mull.lines("memory/older.md")]).toEqual([[TEA, FILLER], [OSLO]]);
});

test("a line can be demoted a second time, and undo restores both", async () => {
  const mull = await overBudget(TEA);
  mull.put("memory/older.md", "- drinks green tea.\n");
  await mull.tidy();
  expect([mull.lines(), mull.lines("memory/older.md")]).toEqual([[OSLO, FILLER], [TEA]]);
  await mull.undo(4);
  expect([mull.lines(), mull.text("memory/older.md")]).toEqual([
    [TEA, OSLO, FILLER],
    "- drinks green tea.\n",
  ]);
});

test("a note that is not text does not stop the others from being tidied", async () => {
  const mull = await openSpace();
  await mull.learn(TEA, NOTE);
  mull.put("memory/2026-03-02.md", "\0\0");
  await mull.tidy(["promote", ["tea"]]);
  expect(mull.lines()).toEqual([TEA]);
});

test("a line is explained through consolidations, and one written by hand as such", async () => {
  const mull = await twiceConsolidated();
  mull.put("MEMORY.md", `${mull.text()}- Plays the cello\n`);
  await mull.learn("- Owns a kayak");
  expect((await explain(mull.core, mull.space, "GREEN tea"))[0]?.sources).toMatchObject([
    { change: { number: 1 }, quotes: [TEA], through: [4, 5] },
    { change: { number: 2 }, quotes: [MILK], through: [5] },
  ]);
  expect((await explain(mull.core, mull.space, "cello"))[0]?.sources).toMatchObject([{ change: undefined }]);
});

test("night is the next 03:00 where the person is", () => {
  expect(nightAfter(Date.parse("2026-03-01T17:00Z"), "Asia/Tokyo")).toBe(Date.parse("2026-03-01T18:00Z"));
  expect(nightAfter(Date.parse("2026-03-01T18:00Z"), "Asia/Tokyo")).toBe(Date.parse("2026-03-02T18:00Z"));
});

test("it waits for the night, catches up, runs once between two schedulers, and then rests", async () => {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.parse("2026-03-01T12:00Z") });
  const mull = await openSpace();
  const both = [mull.runner, upkeepRunner(mull.core, mull.model)];
  const callsAfter = async (days: number) => {
    vi.setSystemTime(Date.now() + days * DAY);
    await Promise.all(both.map((runner) => runner.wakeDue()));
    await Promise.all(both.map((runner) => runner.workers.idle()));
    return mull.requests.length;
  };
  await mull.learn(TEA, NOTE);
  expect([await callsAfter(0.5), await callsAfter(3), await callsAfter(3)]).toEqual([0, 1, 1]);
  await mull.learn(MILK, NOTE);
  await setPreference(mull.core.store.db, mull.space, "evolution", "off");
  expect(await callsAfter(1)).toBe(1);
  expect(await mull.core.store.db.selectFrom("upkeep").selectAll().execute()).toEqual([]);
});

test("a spent budget costs no model call", async () => {
  const mull = await openSpace({ MULL_MAX_BACKGROUND_TOKENS: "100" });
  await mull.learn(TEA, NOTE);
  await mull.tidy();
  await mull.tidy(["promote", ["tea"]]);
  expect([mull.requests.length, mull.lines()]).toEqual([1, []]);
});
