import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { append, call, eventually } from "../support/bot.ts";
import { postgres, startNodes } from "./nodes.ts";

const PEOPLE = Array.from({ length: 200 }, (_, index) => 2000 + index);
/** Their first message sets a reminder, or saves a fact. */
const isReminded = (person: number) => person % 5 === 0;
const isSaving = (person: number) => person % 5 === 1;
const numbersIn = (text: string) => [...text.matchAll(/message-(\d+)/g)].map(([, number]) => Number(number));

test("200 conversations come through kills, a freeze and a database restart", async () => {
  const bot = await startNodes(3, { MULL_MAX_RUNS_AT_ONCE: "10" });
  const faults: number[] = [];
  const sendTimes = new Map<number, number[]>();
  bot.telegram.intercept = (method, { chat_id }) => {
    if (method === "sendMessage") sendTimes.set(chat_id, [...(sendTimes.get(chat_id) ?? []), Date.now()]);
  };
  bot.chat = async (request) => {
    await sleep(50);
    const { messages } = request.body;
    const text = (message: any) => (message.role === "user" ? message.content.split("<context>")[0] : "");
    const answered = messages.findLastIndex((one: any) => one.role === "assistant" && !one.tool_calls);
    const asked = numbersIn(
      messages
        .slice(answered + 1)
        .map(text)
        .join(),
    );
    const person = Number(/person-(\d+)/.exec(request.lastUser)?.[1]);
    const hasCalled = messages.some((message: any) => message.role === "tool");
    if (!hasCalled && isReminded(person))
      return call("schedule", { action: "create", at: "in 5 seconds", text: "Stretch" });
    if (!hasCalled && isSaving(person)) return append("MEMORY.md", `- Locker ${person}\n`);
    return `Got ${asked.map((number) => `message-${number}`).join(" ")}`;
  };

  let rounds = 0;
  const round = async () => {
    rounds++;
    for (const person of PEOPLE) bot.telegram.say(person, `person-${person} message-${rounds}`);
    // Faults should come while work is under way.
    const before = bot.telegram.sent.length;
    await eventually(() => expect(bot.telegram.sent.length).toBeGreaterThan(before + 5), 60_000);
  };
  const replace = async (node = bot.nodes[0]!) => {
    await bot.kill(node);
    faults.push(Date.now());
    await bot.add();
  };

  await round();
  await replace(await bot.receiver());
  await replace();
  const frozen = await bot.receiver();
  process.kill(frozen.pid, "SIGSTOP");
  faults.push(Date.now());
  await eventually(async () => expect(await bot.receiver()).not.toBe(frozen));
  await round();
  process.kill(frozen.pid, "SIGCONT");
  faults.push(Date.now());
  await frozen.printed("the database is back");
  await postgres.restart(async () => faults.push(Date.now()));
  await round();
  await replace(await bot.receiver());
  await replace();

  const waiting = `select 1 from inbox where content is not null union select 2 from runs where ended_at is null
    union select 3 from outbox where state = 'pending' union select 4 from jobs where state = 'active'
    union select 5 from landings where settled = 0`;
  await eventually(async () => {
    expect(bot.telegram.unconfirmed).toEqual([]);
    expect(await bot.query(waiting)).toEqual([]);
  }, 120_000);

  const inOrder = Array.from({ length: rounds }, (_, index) => index + 1);
  const queued = await bot.query("select space, count(*)::int as count from outbox group by space");
  for (const person of PEOPLE) {
    const space = `telegram-${person}`;
    const sent = bot.textsTo(person);
    const distinct = [...new Set(sent)];
    expect(numbersIn(distinct.join()), `${space}: ${sent}`).toEqual(inOrder);
    // Whatever repeats is a second sending of one stored message, never a second answer or reminder.
    expect(distinct).toHaveLength(queued.find((row) => row.space === space).count);
    expect(distinct.filter((text) => text.startsWith("Reminder"))).toHaveLength(isReminded(person) ? 1 : 0);
    const times = sendTimes.get(person)!;
    const sentAtFault = faults.filter((fault) => times.some((at) => Math.abs(at - fault) < 3000));
    expect(sent.length - distinct.length).toBeLessThanOrEqual(sentAtFault.length);
    if (!isSaving(person)) continue;
    expect(readFileSync(join(bot.home.spaces, space, "MEMORY.md"), "utf8")).toBe(`- Locker ${person}\n`);
    const log = ["--git-dir", join(bot.home.history, `${space}.git`), "log", "--format=%s"];
    expect(execFileSync("git", log, { encoding: "utf8" })).toBe("Change #1 (chat)\nStart\n");
  }
  expect(await bot.query("select 1 from job_runs")).toHaveLength(PEOPLE.filter(isReminded).length);
  expect(await bot.query("select 1 from landings")).toHaveLength(PEOPLE.filter(isSaving).length);
  // A run that a freeze holds up says so. None may report a fault.
  const expected = /^(Got|Reminder|The model hasn't answered yet)/;
  expect(bot.telegram.sent.filter(({ text }) => !expected.test(text))).toEqual([]);
  // Each node that was not killed is still running.
  for (const node of bot.nodes) expect(await node.stop()).toEqual({ code: 0, signal: null });
});
