import { join } from "node:path";
import pg from "pg";
import { expect, onTestFinished, test } from "vitest";
import { UserError } from "../../src/base/errors.ts";
import { silentLog } from "../../src/base/log.ts";
import { findAccount } from "../../src/chat/accounts.ts";
import { touchConversation } from "../../src/chat/conversations.ts";
import { SharedAccess } from "../../src/cluster/access.ts";
import { playbookFeature } from "../../src/playbooks/feature.ts";
import { openPostgresStore } from "../../src/store/postgres/store.ts";
import { putFile } from "../support/bot.ts";
import { openCore } from "../support/core.ts";
import { newHome } from "../support/mull.ts";
import { postgres } from "./nodes.ts";

async function open(url: string) {
  const store = await openPostgresStore(url, silentLog);
  onTestFinished(() => store.close());
  return store;
}

async function administer(url: string, ...statements: string[]) {
  const client = new pg.Client(url);
  await client.connect();
  for (const statement of statements) await client.query(statement);
  await client.end();
}

async function twoCores() {
  const [env, home] = [{ MULL_DATABASE_URL: await postgres.newDatabase() }, newHome()];
  return [await openCore(env, home), await openCore(env, home)] as const;
}

async function refusalOf(attempt: Promise<unknown> | undefined) {
  const error = await attempt?.catch((error: unknown) => error);
  expect(error).toBeInstanceOf(UserError);
  return String(error);
}

test.each(["open#sesame", "open/sesame", "open?sesame", "open%ffsesame"])(
  "the password %s gets advice, and is not shown",
  async (password) => {
    const url = (await postgres.newDatabase()).replace("mull@", `mull:${password}@`);
    const refusal = await refusalOf(open(url));
    expect(refusal).toContain("%23");
    expect(refusal).not.toContain("sesame");
  },
);

test("a user who may not create the tables, or the queue's schema, is told to own the database", async () => {
  const url = await postgres.newDatabase();
  const asGuest = url.replace("mull@", "guest@");
  await administer(url, "create user guest", "revoke create on schema public from public");
  expect(await refusalOf(open(asGuest))).toContain("owner");
  await administer(url, "grant create on schema public to guest");
  expect(await refusalOf((await open(asGuest)).cluster?.join())).toContain("owner");
});

test("a database that could not hold every message is refused", async () => {
  const url = await postgres.newDatabase();
  await administer(url, "create database latin encoding 'LATIN1' template template0");
  expect(await refusalOf(open(new URL("/latin", url).href))).toContain("needs UTF8");
});

test("an empty list matches nothing, as in SQLite", async () => {
  const { db } = await open(await postgres.newDatabase());
  await db.insertInto("preferences").values({ space: "", name: "tea", value: "green" }).execute();
  const names = db.selectFrom("preferences").select("name");
  expect(await names.where("name", "in", []).execute()).toEqual([]);
  expect(await names.where("name", "not in", []).execute()).toEqual([{ name: "tea" }]);
});

test("a process beside the nodes, such as `mull chat`, keeps to the limit on slow work", async () => {
  const store = await open(await postgres.newDatabase());
  const drain = (_: string, closing: AbortSignal) =>
    new Promise<void>((resolve) => closing.addEventListener("abort", () => resolve()));
  const workers = store.workers({ name: "reviews", atOnce: 2 }, drain, silentLog);
  for (const _ of [1, 2]) await workers.wakeIdle(["a", "b", "c", "d", "e"]);
  expect(workers.busy).toBe(2);
  await workers.close();
});

test("nodes that start together offer one claim code, which works once", async () => {
  const cores = await twoCores();
  const [first, second] = cores.map(
    ({ store, outbox, settings }) => new SharedAccess(store, outbox, settings),
  );
  const [code, other] = await Promise.all([first!.offerClaim(), second!.offerClaim()]);
  expect(other).toBe(code);

  const { db } = cores[0].store;
  const ana = { id: "telegram:1", kind: "person", name: "Ana", space: "ana", role: "stranger" } as const;
  await db.insertInto("accounts").values(ana).execute();
  const account = (await findAccount(db, ana.id))!;
  expect(await second!.claim(db, account, `/claim ${code}`)).toBe(true);
  expect(await first!.claim(db, account, `/claim ${code}`)).toBe(false);
  expect(await first!.claim(db, account, "/claim")).toBe(false);
  expect(await first!.offerClaim()).toBeUndefined();
});

test("a playbook run that one node started is in the context of a turn on another", async () => {
  const cores = await twoCores();
  const [starter, other] = cores.map((core) =>
    playbookFeature(core, (_, name) => ({ name, folder: "skills/walk" })),
  );
  const names = { id: "chat", space: "space", channel: "telegram", account: "telegram:1" };
  const conversation = { ...names, address: { chat: "1" }, isGroup: false };
  await touchConversation(cores[0].store.db, conversation);
  const phases = [{ name: "Pack", instructions: "Go on." }];
  putFile(join(cores[0].home.spaces, "space/skills/walk/playbook.yaml"), JSON.stringify({ phases }));
  const context = () => other!.contexts![0]!({ kind: "chat", conversation: "chat" } as never, "");

  expect(await context()).toBeUndefined();
  const actor = { account: names.account, name: "Ana", isOwner: false };
  await starter!.commands![0]!.run({
    conversation,
    actor,
    args: "start walk",
    key: "1",
    position: 1,
    signal: new AbortController().signal,
  });
  expect(await context()).toContain("Open playbook run: walk");
});
