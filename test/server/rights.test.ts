import { writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { ANA, BEN, call, eventually, steps } from "../support/bot.ts";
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
