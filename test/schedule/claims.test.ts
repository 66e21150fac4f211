import { expect, test } from "vitest";
import { identifyPerson } from "../../src/chat/accounts.ts";
import { conversationAt, touchConversation } from "../../src/chat/conversations.ts";
import { listJobs, setJob, updateJob } from "../../src/schedule/jobs.ts";
import { claim, finish } from "../../src/schedule/runs.ts";
import { carryOut } from "../../src/schedule/tool.ts";
import { openCore } from "../support/core.ts";

async function withJob() {
  const core = await openCore({ MULL_MAX_JOBS: "1" });
  const { db } = core.store;
  const person = await identifyPerson(db, "telegram", { id: "1", name: "Ana" });
  const conversation = conversationAt("telegram", { chat: "1" }, person);
  await touchConversation(db, conversation);
  const actor = await core.access.actor(person.id);
  const create = (key: string) =>
    carryOut(
      db,
      core.settings,
      { action: "create", every: "1h", task: "Look" },
      { conversation, actor, key },
    );
  const confirmation = await create("first");
  const due = async () => setJob(db, (await listJobs(db, person.space))[0]!, { next_at: 1 });
  return { core, db, create, confirmation, due };
}

test("a repeated call creates nothing new, and a call past the limit is refused", async () => {
  const { create, confirmation } = await withJob();
  expect(await create("first")).toBe(confirmation);
  await expect(create("second")).rejects.toThrow("room for 1 reminder");
});

test("of two processes that read one due job, one claims it and one ends its run", async () => {
  const { core, due } = await withJob();
  const other = await openCore({}, core.home);
  const job = await due();
  const run = (await core.store.write((tx) => claim(core, tx, job)))!;
  expect(await core.store.write((tx) => finish(core, tx, run, undefined))).toBe(true);
  expect(await other.store.write((tx) => claim(other, tx, job))).toBeUndefined();
  expect(await other.store.write((tx) => finish(other, tx, run, undefined))).toBe(false);
});

test("only the latest runs are kept", async () => {
  const { core, db, due } = await withJob();
  for (let count = 0; count < 25; count++) {
    const job = await due();
    await core.store.writeUnsynced(async (tx) => finish(core, tx, (await claim(core, tx, job))!, undefined));
  }
  const { space, id } = await due();
  const runs = db.selectFrom("job_runs").select("id").where("space", "=", space).where("job", "=", id);
  expect(await runs.execute()).toHaveLength(20);
});

test("a frequent reminder cannot be turned into a task", async () => {
  const { core, db, due } = await withJob();
  const reminder = await updateJob(db, core.settings, await due(), { every: "1m", text: "Blink" });
  expect(reminder).toMatchObject({ kind: "text", content: "Blink" });
  await expect(updateJob(db, core.settings, reminder, { task: "Look" })).rejects.toThrow("too often");
});

test("a time that was worked out while the clock was behind is not taken for due once it is right", async () => {
  const { core, db, due } = await withJob();
  const said = { words: "in 5 hours", at: Date.now(), readAt: 0 };
  const job = await setJob(db, await due(), { rule: JSON.stringify({ kind: "once", at: 1, said }) });
  expect(await core.store.write((tx) => claim(core, tx, job))).toBeUndefined();
  expect((await listJobs(db, job.space))[0]!.next_at! - said.at).toBeCloseTo(5 * 3_600_000, -4);
});
