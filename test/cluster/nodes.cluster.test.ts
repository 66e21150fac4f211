import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { homeOfNode } from "../../src/cluster/caches.ts";
import { indexFolder } from "../../src/memory/search/location.ts";
import { lockKey } from "../../src/store/postgres/session.ts";
import { ANA, append, BEN, conclude, eventually, putFile, skillFile, steps } from "../support/bot.ts";
import type { Reply } from "../support/fakes/model.ts";
import { newHome } from "../support/mull.ts";
import { postgres, startNodes } from "./nodes.ts";

test("when a node is killed, another takes its connection and its run within 5 s", async () => {
  const bot = await startNodes(1);
  bot.chat = () => ({ hang: true });
  bot.telegram.say(ANA, "first");
  await eventually(() => expect(bot.model.requests).toHaveLength(1));
  const standby = await bot.add();
  expect(standby.stdout).toContain("stands by");

  bot.chat = ({ lastUser }) => `re ${lastUser.split("\n")[0]}`;
  await bot.kill(bot.nodes[0]!);
  bot.telegram.say(BEN, "second");
  await Promise.all([bot.telegram.next(ANA, "re first", 5000), bot.telegram.next(BEN, "re second", 5000)]);
});

test("a frozen node loses its work within 15 s, and lands nothing when it wakes", async () => {
  const bot = await startNodes(1);
  const frozen = bot.nodes[0]!;
  const thaw = sleep(3000);
  bot.chat = async () => thaw.then(() => append("MEMORY.md", "- stale\n"));
  bot.telegram.say(ANA, "remember this");
  await eventually(() => expect(bot.model.requests).toHaveLength(1));
  process.kill(frozen.pid, "SIGSTOP");
  const takenOver = bot.telegram.next(ANA, "Noted", 15_000);
  bot.chat = steps(append("MEMORY.md", "- fresh\n"), "Noted.");
  const other = await bot.add();
  await takenOver;

  process.kill(frozen.pid, "SIGCONT");
  await frozen.printed("the database is back");
  await bot.kill(other);
  bot.chat = () => "still here";
  await bot.ask("hello", "still here");
  expect(readFileSync(join(bot.home.spaces, `telegram-${ANA}`, "MEMORY.md"), "utf8")).toBe("- fresh\n");
  expect(bot.textsTo(ANA)).toHaveLength(2);
  expect(await bot.query("select 1 from messages where details like '%stale%'")).toEqual([]);
});

test("while the database is away nothing is acknowledged or failed, and then all resumes", async () => {
  const bot = await startNodes(2);
  bot.chat = () => sleep(500, "the answer");
  bot.telegram.say(ANA, "before");
  await eventually(() => expect(bot.model.requests).toHaveLength(1));
  await postgres.restart(async () => {
    bot.telegram.say(BEN, "meanwhile");
    await sleep(2000);
    expect(JSON.stringify(bot.telegram.unconfirmed)).toContain("meanwhile");
  });
  await Promise.all([ANA, BEN].map((person) => bot.telegram.next(person)));
  expect(bot.telegram.sent.map(({ text }) => text)).toEqual(["the answer", "the answer"]);
  for (const node of bot.nodes) expect(await node.stop()).toEqual({ code: 0, signal: null });
});

test("a lesson learned on one node is undone on another, and `mull` commands work beside them", async () => {
  const bot = await startNodes(1);
  const memory = join(bot.home.spaces, `telegram-${ANA}`, "MEMORY.md");
  bot.review = steps(append("MEMORY.md", "- Likes green tea\n"), conclude("Tea", "I like green tea"));
  await bot.ask("I like green tea\0", "ok");
  await bot.ask("/review", "Reviewing");
  await bot.telegram.next(ANA, "Learned #1");
  await eventually(() => expect(readFileSync(memory, "utf8")).toContain("green tea"));
  await bot.add();
  await bot.kill(bot.nodes[0]!);

  expect((await bot.run("history", "--space", `telegram-${ANA}`)).output).toContain("Tea");
  expect((await bot.run("chat", "hello")).stdout.trim()).toBe("ok");
  await bot.ask("/undo", /Undid|undone/i);
  expect(existsSync(memory)).toBe(false);
});

test("/stop ends runs on every node, and is not held up by them", async () => {
  const bot = await startNodes(3, { MULL_MAX_RUNS_AT_ONCE: "2" });
  const people = [1, 2, 3, 4, 5, 6];
  bot.chat = () => ({ hang: true });
  for (const person of people) bot.telegram.say(person, "think for ever");
  await eventually(() => expect(bot.model.requests).toHaveLength(6));
  expect(new Set(bot.model.requests.map(({ headers }) => headers.authorization)).size).toBe(3);
  await bot.ask("/help", "/stop");

  await Promise.all(people.map((person) => bot.ask("/stop", "Stopped", person)));
  bot.chat = () => "free again";
  await Promise.all(people.map((person) => bot.ask("hello", "free again", person)));
  expect(bot.model.requests).toHaveLength(12);
});

test("the claim code, a dropped skill and a changed setting hold on every node", async () => {
  const bot = await startNodes(2, { MULL_OWNERS: undefined, MULL_ACCESS: "pairing" });
  const first = await bot.receiver();
  const code = /\/claim \w+/.exec(bot.nodes.find((node) => node !== first)!.stdout)![0];
  await bot.ask(code, "now the owner");
  await bot.ask(code, "private", BEN);

  putFile(join(bot.home.workspace, "skills", "juggling", "SKILL.md"), skillFile("juggling", "Throw."));
  await bot.ask("/settings MULL_MAX_JOBS 7", "7");
  await Promise.all(bot.nodes.map((node) => node.printed("settings reloaded")));
  for (const _ of [1, 2]) {
    await bot.ask("hello", "ok");
    expect(bot.model.requests.at(-1)?.system).toContain("juggling");
    await bot.kill(bot.asker());
  }
});

test("a web chat streams to a page on another node than the one that runs it", async () => {
  const bot = await startNodes(2, { MULL_MAX_RUNS_AT_ONCE: "1" });
  bot.chat = () => ({ hang: true });
  bot.telegram.say(ANA, "keep one node busy");
  await eventually(() => expect(bot.model.requests).toHaveLength(1));
  const address = /http:\/\/[\d.:]+/.exec(bot.asker().stdout)![0];
  const key = (await bot.run("keys", "create", "page")).stdout.trim();
  const headers = { authorization: `Bearer ${key}`, "content-type": "application/json" };
  const closing = new AbortController();
  onTestFinished(() => closing.abort());
  const page = await fetch(`${address}/api/chat/events`, { headers, signal: closing.signal });

  const long = `${"größer ".repeat(2000)}end`;
  bot.chat = () => ({ text: long, hang: true });
  await fetch(`${address}/api/chat/messages`, { method: "POST", headers, body: '{"text":"hello"}' });
  let seen = "";
  for await (const text of page.body!.pipeThrough(new TextDecoderStream())) {
    seen += text;
    if (seen.includes(long)) break;
  }
  expect(seen).toContain("event: preview");
});

test("what is forgotten leaves the search index of a node that was down", async () => {
  const bot = await startNodes(1);
  const index = (node: string) => join(bot.home.cache, "nodes", node, "search", "spaces", `telegram-${ANA}`);
  await bot.ask("My dog is called Zanzibar", "ok");
  putFile(join(index("elsewhere"), "index.db"), "Zanzibar");
  const question = await bot.ask("/forget Zanzibar", /Zanzibar|message/);
  bot.telegram.press(ANA, question, question.buttons[0]!.label);
  await bot.telegram.next(ANA, "Forgotten");
  expect(existsSync(index("elsewhere"))).toBe(false);

  const ownHome = newHome();
  const stale = indexFolder(homeOfNode(ownHome), `telegram-${ANA}`);
  putFile(join(stale, "index.db"), "Zanzibar");
  await bot.add({ MULL_HOME: ownHome.root });
  expect(existsSync(stale)).toBe(false);
});

test("a person who is revoked from the command line is cut off on the node that serves them, and goes on once paired", async () => {
  const bot = await startNodes(2);
  const late = Promise.withResolvers<Reply>();
  bot.chat = () => late.promise;
  bot.telegram.say(BEN, "remember this");
  await eventually(() => expect(bot.model.requests).toHaveLength(1));
  expect(await bot.run("revoke", `telegram:${BEN}`)).toMatchObject({ code: 0 });
  const draining =
    "select 1 from pg_locks where locktype = 'advisory' and ((classid::bigint << 32) | objid::bigint) = $1";
  await eventually(async () =>
    expect(await bot.query(draining, lockKey(`drain runs telegram:${BEN}`))).toEqual([]),
  );
  late.resolve(append("MEMORY.md", "- stale\n"));

  bot.chat = () => "Welcome back.";
  const refusal = await bot.ask("hello?", "private", BEN);
  expect(bot.model.requests).toHaveLength(1);
  await bot.ask(/\/pair \w+/.exec(refusal.text)![0], "can now chat");
  await bot.telegram.next(BEN, "Welcome back.");
  expect(await bot.query("select 1 from changes")).toEqual([]);
});
