import { expect, test } from "vitest";
import { ANA, append, call, eventually, steps } from "../support/bot.ts";
import { startApi } from "./support.ts";

test("the operator chats with no platform, streamed, and a message sent twice counts once", async () => {
  const { bot, operator } = await startApi({ TELEGRAM_BOT_TOKEN: undefined });
  expect(bot.mull.stdout).toContain("No chat platform is connected");
  bot.chat = steps(append("MEMORY.md", "- Likes tea\n"), "Noted, tea it is.");
  const stream = await operator.follow();
  await operator.post("/api/chat/messages", { text: "I like tea", id: "one" });
  await operator.post("/api/chat/messages", { text: "I like tea", id: "one" });
  await stream.said("tea it is");
  expect(stream.events().map(({ type }) => type)).toEqual(expect.arrayContaining(["preview", "progress"]));
  expect(stream.events().filter(({ message }) => message?.from === "person")).toHaveLength(1);

  const { buttons } = await stream.said("Saved #1");
  await operator.post("/api/chat/buttons", { data: buttons[0].data });
  await stream.said("Undone #1");

  const space = "/api/spaces/terminal-local";
  const [run] = (await operator.get(`${space}/runs`)).items;
  const trace = await operator.get(`${space}/runs/${run.id}`);
  expect(trace.steps.slice(0, 4).map(({ role }: any) => role)).toEqual([
    "user",
    "assistant",
    "tool",
    "assistant",
  ]);
  expect(trace).toMatchObject({ purpose: "chat", isOpen: false, changes: [{ state: "undone" }] });
  expect(trace.modelCalls).toHaveLength(2);
});

test("a call waits for approval across a crash, and the reply waits for a page", async () => {
  const { bot, operator } = await startApi({ MULL_APPROVALS: "all" });
  bot.chat = steps(append("MEMORY.md", "- Allowed\n"), "Written.");
  const latest = async () => (await operator.get("/api/chat/messages")).items[0];
  await operator.post("/api/chat/messages", { text: "write it" });
  await eventually(async () => expect((await latest()).text).toContain("May I run"));
  await bot.crashAndRestart();
  const question = await latest();
  await operator.post("/api/chat/buttons", { data: question.buttons[0].data });
  await eventually(async () =>
    expect(JSON.stringify(await operator.get("/api/chat/messages"))).toContain("Written."),
  );
  const stream = await operator.follow(`?after=${question.id}`);
  await stream.said("Written.");
  expect(JSON.stringify(stream.events())).not.toContain("May I run");
});

test("stop ends a run that waits for the model", async () => {
  const { bot, operator } = await startApi();
  bot.chat = () => new Promise(() => {});
  const stream = await operator.follow();
  await operator.post("/api/chat/messages", { text: "think" });
  await eventually(() => expect(bot.chats()).toHaveLength(1));
  await operator.post("/api/chat/stop");
  await stream.said("Stopped");
  expect(stream.events().findLast(({ type }) => type === "state").isWorking).toBe(false);
});

test("a key chats in its space, with files, but with no owner's rights and no way to outlast itself", async () => {
  const { bot, keyFor } = await startApi();
  await bot.ask("hello", "ok");
  bot.put("MEMORY.md", "- Has a cat called Miso\n");
  const key = await keyFor(`telegram-${ANA}`);
  const stream = await key.follow();
  const { path } = await key.post(`/api/spaces/telegram-${ANA}/uploads?name=list.txt`, Buffer.from("milk"));
  bot.chat = steps(call("send_file", { path }), "Here it is.");
  await key.post("/api/chat/messages", { text: "send it back", attachments: [{ path, mime: "text/plain" }] });
  await stream.said("Here it is.");
  expect(JSON.stringify(bot.chats().at(-1)!.body)).toMatch(/Miso.*files\/list.txt/s);
  expect(stream.events().flatMap(({ message }) => (message?.from === "mull" ? message.files : []))).toEqual([
    path,
  ]);

  for (const [text, answer] of [
    ["/pair", "Only an owner"],
    ["/link", "An API key cannot"],
    ["/console", "from your chat app"],
  ]) {
    await key.post("/api/chat/messages", { text });
    await stream.said(answer!);
  }
  await bot.ask("/unlink", "No other account");
});
