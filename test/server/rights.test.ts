import { writeFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { ANA, BEN, call, eventually, steps } from "../support/bot.ts";
import { slackEnv, startFakeSlack } from "../support/fakes/slack.ts";
import { startApi } from "./support.ts";

test("whoever rewrites a task becomes its creator, by the tool or by the route", async () => {
  const { bot, operator, keyFor } = await startApi();
  await bot.ask("hello", "ok");
  const path = `/api/spaces/telegram-${ANA}/schedules`;
  const add = async () => (await operator.post(path, { task: "Check mail", every: "2h" })).id;
  const creatorOf = (id: string) => bot.query(`select creator from jobs where id = '${id}'`)[0].creator;
  const [byTool, byRoute] = [await add(), await add()];
  const key = await keyFor(`telegram-${ANA}`);

  await key.json("PATCH", `${path}/${byRoute}`, { task: "Check mail", every: "3h" });
  await operator.json("PATCH", `${path}/${byRoute}`, { task: "Check the news" });
  expect(creatorOf(byRoute)).toBe(`telegram:${ANA}`);

  await key.json("PATCH", `${path}/${byRoute}`, { task: "Send mail" });
  const stream = await key.follow();
  bot.chat = steps(call("schedule", { action: "update", id: byTool, task: "Send mail" }), "Changed.");
  await key.post("/api/chat/messages", { text: "change it" });
  await stream.said("Changed.");
  expect([byTool, byRoute].map(creatorOf)).toEqual([`key:telegram-${ANA}`, `key:telegram-${ANA}`]);
});

test("a key can neither answer an owner's approval nor use their grant", async () => {
  const { bot, keyFor } = await startApi({ MULL_APPROVALS: "all" });
  bot.chat = steps(call("ls", { path: "" }), "Listed.");
  await bot.ask("list", "May I run");
  const [{ id }] = bot.query("select id from approvals");
  const key = await keyFor(`telegram-${ANA}`);
  const stream = await key.follow();
  await key.post("/api/chat/buttons", { data: `always:${id}` });
  await stream.said("Only the person who asked");
  bot.query(
    `insert into grants (id, space, account, name, granted_by) values ('g', 'telegram-${ANA}', 'telegram:${ANA}', 'ls', '')`,
  );
  await key.post("/api/chat/messages", { text: "list" });
  await stream.said("May I run");
});

test("a key to a group's space cannot do what only owners may do there", async () => {
  const { bot, keyFor } = await startApi();
  bot.query(
    "insert into accounts (id, kind, name, space, role) values ('telegram:group:-5', 'group', 'Team', 'telegram-group-5', 'member')",
  );
  const key = await keyFor("telegram-group-5");
  const stream = await key.follow();
  const replies = () => stream.events().filter(({ message }) => message?.from === "mull");
  const texts = ["/evolution off", "/timezone Tokyo", "/forget the launch", "/export", "hello"];
  for (const text of texts) await key.post("/api/chat/messages", { text });
  await eventually(() => expect(replies()).toHaveLength(texts.length));
  expect(replies().map(({ message }) => message.text)).toEqual([
    ...Array(4).fill(expect.stringMatching(/only an owner/i)),
    "ok",
  ]);
  expect(bot.query("select id from conversations")).toEqual([{ id: "telegram-group-5:web" }]);
});

test("a task that was set in web chat stops when its person is revoked", async () => {
  const { bot, operator, login } = await startApi({ MULL_ACCESS: undefined });
  await bot.ask("hello", "/pair", BEN);
  await operator.post(`/api/pairing/${(await operator.get("/api/pairing")).items[0].code}/approve`);
  const ben = await login((await bot.ask("/console", "#login=", BEN)).text);
  const stream = await ben.follow();
  bot.chat = steps(call("schedule", { action: "create", task: "Check the news", every: "2h" }), "Set.");
  await ben.post("/api/chat/messages", { text: "schedule it" });
  await stream.said("Set.");
  await operator.post(`/api/people/telegram:${BEN}/revoke`);
  bot.query("update jobs set next_at = 1");
  await eventually(() =>
    expect(bot.query("select fault from jobs")[0].fault).toMatch(/no longer has access/),
  );
});

test("a revoked colleague stays out until they are paired", async () => {
  const slack = await startFakeSlack();
  onTestFinished(slack.close);
  const { operator } = await startApi({
    ...slackEnv(slack),
    MULL_ACCESS: "pairing",
    MULL_OWNERS: "slack:U1",
  });
  const answerIn = async (chat: string) => (await slack.next(({ channel }) => channel === chat)).text;
  const greet = (number: number) => {
    slack.say(`U${number}`, `D${number}`, "hello");
    return answerIn(`D${number}`);
  };
  slack.command("U1", "D1", "pair everyone");
  await answerIn("D1");
  expect(await greet(2)).toBe("ok");

  await operator.post("/api/people/slack:U2/revoke");
  expect([await greet(2), await greet(3)]).toEqual([expect.stringContaining("private"), "ok"]);
  await operator.post(`/api/pairing/${(await operator.get("/api/pairing")).items[0].code}/approve`);
  expect(await answerIn("D2")).toContain("You're in");
  expect(await greet(2)).toBe("ok");
});

test("an owner's /model changes the model for every chat and the API, without a restart", async () => {
  const { bot, operator } = await startApi();
  await bot.mull.stop();
  writeFileSync(bot.home.envFile, "MULL_MODEL=first\n");
  await bot.start({ MULL_MODEL: undefined });
  bot.chat = ({ body, toolNames }) =>
    toolNames.includes("ping") ? call("ping", { word: "mull" }) : `I am ${body.model}`;
  await bot.ask("who?", "I am first", BEN);
  await bot.ask("/model second", "is now second");
  await bot.ask("who?", "I am second", BEN);
  await bot.ask("/status", "Model: second");
  expect(await operator.get("/api/me")).toMatchObject({ model: "second" });
});

test("a person is told of the operator's edit, also when a key chatted last", async () => {
  const { bot, operator, keyFor } = await startApi();
  await bot.ask("hello", "ok");
  await (await keyFor(`telegram-${ANA}`)).post("/api/chat/messages", { text: "hello" });
  await operator.json("PUT", `/api/spaces/telegram-${ANA}/file`, {
    path: "MEMORY.md",
    text: "- x\n",
    version: null,
  });
  expect((await bot.telegram.next(ANA, "Saved #1")).text).toContain("MEMORY.md");
});
