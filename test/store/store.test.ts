import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { preference, setPreference } from "../../src/store/preferences.ts";
import type { Db } from "../../src/store/store.ts";
import { recordUsage, tokensSince } from "../../src/store/usage.ts";
import { eventually } from "../support/bot.ts";
import { openCore } from "../support/core.ts";
import { runMull, spawnScript } from "../support/mull.ts";
import { query } from "../support/postgres/database.ts";

const openStore = async () => (await openCore()).store;
const addMessage = (db: Db, text: string) =>
  db
    .insertInto("messages")
    .values({ space: "s", conversation: "c", role: "user", text, details: "{}", at: Date.now() })
    .returning(["id", "text"])
    .executeTakeFirstOrThrow();

test("opening a store again keeps its rows and its format", async () => {
  const { store, home } = await openCore();
  await setPreference(store.db, "s", "tone", "dry");
  const format = query(home, "select version from format");
  expect(await preference((await openCore({}, home)).store.db, "s", "tone")).toBe("dry");
  expect(query(home, "select version from format")).toEqual(format);
  expect(format).toHaveLength(1);
});

test("an older format gets the migrations that it lacks", async () => {
  const { home } = await openCore();
  const [{ version }] = query(home, "select version from format");
  // The tables of the first migration, which is all that a home of format 1 has.
  const first = /^(format|accounts|conversations|inbox|runs|messages|outbox.*|changes|landings|usage)$/;
  const { store } = await openCore({}, home);
  await addMessage(store.db, "from before");
  for (const { name } of await store.db.introspection.getTables())
    if (!first.test(name)) query(home, `drop table "${name}"`);
  for (const index of ["messages_by_space", "messages_listed_by_run", "usage_listed_by_run_at"])
    query(home, `drop index ${index}`);
  query(home, "alter table accounts drop column admitted_by");
  query(home, "alter table outbox drop column needs_no_access");
  query(home, "update format set version = 1");

  // Some indexes of a later migration are still there, so it fails midway, and must leave no trace.
  await expect(openCore({}, home)).rejects.toThrow("already exists");
  expect(query(home, "select version from format")).toEqual([{ version: 1 }]);
  for (const index of [
    "usage_listed_by_at_purpose",
    "changes_listed_by_created_at_id",
    "changes_listed_by_space_created_at",
  ])
    query(home, `drop index ${index}`);
  await openCore({}, home);
  expect(query(home, "select version from format")).toEqual([{ version }]);
  expect(query(home, "select text from messages")).toEqual([{ text: "from before" }]);
});

test("a newer format is refused, and left as it is", async () => {
  const { home } = await openCore();
  query(home, "update format set version = 9999");
  expect(await runMull(["history"], { home })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("newer Mull"),
  });
  expect(query(home, "select version from format")).toEqual([{ version: 9999 }]);
});

test("a lock holds against another process, and ends with its holder", async () => {
  const { store, home } = await openCore();
  const holder = spawnScript(new URL("holder.ts", import.meta.url), { home });
  await holder.printed("held");
  expect(await store.locks.tryAcquire("door")).toBeUndefined();
  expect(await store.locks.hold("another door", async () => "free")).toBe("free");
  await holder.kill();
  const release = await eventually(async () => (await store.locks.tryAcquire("door")) ?? expect.fail("held"));
  expect(await store.locks.tryAcquire("door")).toBeUndefined();
  release();
  expect(await store.locks.hold("door", async () => "free")).toBe("free");
});

test("transactions that read and then write are serial, also across processes", async () => {
  const { store, home } = await openCore();
  const count = () =>
    store.write(async ({ db }) => {
      const before = Number((await preference(db, "s", "count")) ?? 0);
      await sleep(1);
      await setPreference(db, "s", "count", String(before + 1));
    });
  const other = spawnScript(new URL("holder.ts", import.meta.url), { home });
  await other.printed("held");
  other.stdin.write("count\n");
  await Promise.all([...Array.from({ length: 25 }, count), other.printed("counted")]);
  expect(await preference(store.db, "s", "count")).toBe("50");
});

test("a transaction that throws stores nothing, and announces nothing", async () => {
  const store = await openStore();
  const announced: string[] = [];
  const failing = store.write(async ({ db, afterCommit }) => {
    afterCommit(() => announced.push("lost"));
    await addMessage(db, "lost");
    await db
      .insertInto("preferences")
      .values(Array(2).fill({ space: "s", name: "n", value: "v" }))
      .execute();
  });
  await expect(failing).rejects.toThrow(/unique/i);
  await store.writeUnsynced(async ({ db, afterCommit }) => {
    afterCommit(() => announced.push("kept"));
    await addMessage(db, "kept");
  });
  expect(await store.db.selectFrom("messages").select("text").execute()).toEqual([{ text: "kept" }]);
  expect(announced).toEqual(["kept"]);
});

test.each(["a\0b\0", "\ufdd00 \ufdd01 \ufdd0\0", "\ufeff👩‍👩‍👧 \\x00 '$1' ?", ""])(
  "the text %j comes back as it went in",
  async (text) => {
    const { db } = await openStore();
    const { id } = await addMessage(db, text);
    const found = db.selectFrom("messages").select(["id", "text"]).where("text", "=", text);
    expect(await found.execute()).toEqual([{ id, text }]);
  },
);

test("half a surrogate pair becomes a replacement mark, and the text around it stays", async () => {
  const { db } = await openStore();
  expect((await addMessage(db, "cut \ud83d here \udc00")).text).toMatch(/^cut \ufffd+ here \ufffd+$/);
});

test("text sorts by its bytes, and sums past 32 bits are numbers", async () => {
  const { db } = await openStore();
  for (const text of ["b", "é", "B", "a-c", "ab"]) await addMessage(db, text);
  const sorted = await db.selectFrom("messages").select("text").orderBy("text").execute();
  expect(sorted.map(({ text }) => text)).toEqual(["B", "a-c", "ab", "b", "é"]);
  const tokens = { model: "m", inputTokens: 2 ** 31, cachedTokens: 1, outputTokens: 2 ** 31 };
  await recordUsage(db, { space: "s", run: "r", purpose: "chat" }, tokens);
  expect(await tokensSince(db, "s", 0)).toEqual({ chat: 2 ** 32, background: 0, cached: 1 });
});

test("the id of a deleted row is not given out again", async () => {
  const { db } = await openStore();
  const { id } = await addMessage(db, "first");
  await db.deleteFrom("messages").execute();
  expect((await addMessage(db, "second")).id).toBeGreaterThan(id);
});
