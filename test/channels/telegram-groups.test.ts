import * as fc from "fast-check";
import { expect, test } from "vitest";
import { formatForTelegram } from "../../src/channels/telegram/format.ts";
import { startBot } from "../support/bot.ts";
import { readText } from "../support/fakes/telegram.ts";
import { newSlot, setUp, until } from "./telegram-support.ts";

const chat = -5;
const GROUP = { chat: "-5" };

test("only mentions, replies to Mull and its own commands are passed on", async () => {
  const { telegram, start, send, received, events } = await setUp();
  const [id] = await send({ text: "Learned #1" }, GROUP);
  const replyTo = telegram.sent[0]!.id;
  for (const text of [
    "lunch?",
    "/help@other_bot",
    "@mull_test_bot2 hi",
    "me@mull_test_bot.test",
    "/etc/hosts",
  ])
    telegram.say(1, text, { chat });
  telegram.say(1, "/help@other_bot", { chat, replyTo });
  telegram.say(1, "@mull_test_bot old words", { chat, fields: { forward_origin: {} } });
  telegram.say(1, "@mull_test_bot beep", { chat, fields: { from: { id: 9, is_bot: true } } });
  telegram.say(1, "@Mull_Test_Bot, hello", { chat });
  telegram.say(1, "/undo@mull_test_bot 2", { chat });
  telegram.say(1, "why?", { chat, replyTo, fields: { quote: { text: "#1" }, message_thread_id: replyTo } });
  await start();
  await received(3);
  expect(events.map(({ content }) => content)).toEqual([
    { kind: "message", text: "hello" },
    { kind: "message", text: "/undo 2" },
    { kind: "message", text: "why?", replyTo: { id, text: "#1" } },
  ]);
  expect(events[2]!.address).toEqual(GROUP);
  expect(events[2]!.group).toEqual({ id: "-5", title: "Team" });
});

test("a command that names no bot is for the bot that it replies to", async () => {
  const { telegram, start, send, received, events } = await setUp();
  await send({ text: "Learned #1" }, GROUP);
  const from = { id: 9, is_bot: true, username: "other_bot" };
  const fields = { reply_to_message: { message_id: 900, chat: { id: chat, type: "supergroup" }, from } };
  telegram.say(1, "/undo 1", { chat, fields });
  telegram.say(1, "/undo@mull_test_bot 2", { chat, fields });
  telegram.say(1, "/undo 3", { chat, replyTo: telegram.sent[0]!.id });
  await start();
  await received(2);
  expect(events).toMatchObject([{ content: { text: "/undo 2" } }, { content: { text: "/undo 3" } }]);
});

test("a command that Mull lacks is answered in a group only if it names Mull", async () => {
  const { telegram } = await startBot({ MULL_ACCESS: "open" });
  for (const text of ["/roll", "/dance@mull_test_bot", "/help"]) telegram.say(1, text, { chat });
  await until(() => expect(telegram.sent.at(-1)?.text).toContain("/undo"));
  expect(telegram.sent.filter(({ text }) => text.includes("don't know"))).toMatchObject([
    { text: expect.stringContaining("/dance") },
  ]);
});

test("an anonymous admin is known by the group, and a linked channel's posts are passed over", async () => {
  const { telegram, start, received, events } = await setUp();
  const fields = {
    from: { id: 9, is_bot: true },
    sender_chat: { id: chat, type: "supergroup", title: "Team" },
  };
  telegram.say(1, "/help", { chat, fields: { ...fields, is_automatic_forward: true } });
  telegram.say(1, "/status", { chat, fields });
  await start();
  await received(1);
  expect(events).toMatchObject([
    { sender: { id: "chat-5", name: "Team (anonymous)" }, content: { text: "/status" } },
  ]);
});

test.each([chat, 1])(
  "a topic in chat %i is a thread until it is deleted, and its root is no reply",
  async (id) => {
    const { telegram, start, send, received, events } = await setUp();
    const thread = telegram.createTopic(id);
    telegram.say(1, "not for Mull", { chat, thread: telegram.createTopic(chat) });
    telegram.say(1, "/help", { chat: id, thread });
    await start();
    await received(1);
    const { address, content } = events[0]!;
    expect(content).toEqual({ kind: "message", text: "/help", openCommand: id < 0 ? "help" : undefined });

    await send({ text: "Here", buttons: [{ label: "Undo", data: "u" }] }, address);
    expect(telegram.sent[0]!.thread).toBe(thread);
    telegram.press(1, telegram.sent[0]!, "Undo");
    await received(2);
    expect(events[1]!.address).toEqual(address);
    telegram.remove(thread);
    await expect(send({ text: "Gone" }, address)).rejects.toMatchObject({ kind: "unreachable" });
  },
);

test("a migration is told from either service message, and from a refused send", async () => {
  const { telegram, start, send, received, events } = await setUp();
  telegram.migrate(chat, -1005);
  telegram.say(1, undefined, { chat, fields: { migrate_to_chat_id: -1005 } });
  telegram.say(1, undefined, { chat: -1005, fields: { migrate_from_chat_id: chat } });
  await start();
  await received(2);
  await expect(send({ text: "Hello" }, GROUP)).rejects.toMatchObject({ kind: "wait" });
  const moved = { group: { id: "-5" }, content: { kind: "moved", to: "-1005" } };
  expect(events).toMatchObject([moved, moved, moved]);
});

test("one caption addresses a whole album, and a reply brings the photo that it asks about", async () => {
  const { telegram, start, events } = await setUp();
  const photo = (file_id: string, media_group_id?: string, caption?: string) =>
    telegram.say(1, undefined, { chat, fields: { photo: [{ file_id }], media_group_id, caption } });
  photo("holiday", "other");
  photo("a", "album");
  photo("b", "album", "@mull_test_bot compare");
  photo("c", "album");
  telegram.say(2, "@mull_test_bot what is this?", { chat, replyTo: photo("d") });
  await start();
  const refs = () => events.map(({ content }: any) => content.attachments[0].ref);
  await until(() => expect([...new Set(refs())]).toEqual(["a", "b", "c", "d"]));
  expect(events[1]!.content).toMatchObject({ text: "compare", inAlbum: true });
});

test("the reply takes its preview's place, also when unchanged, and is posted anew if that is gone", async () => {
  const { telegram, channel, send } = await setUp();
  const slot = newSlot();
  const preview = channel.preview(GROUP, slot);
  preview.text("Half");
  await until(() => expect(slot.keep).toHaveBeenCalled());
  await preview.end();
  const reply = { text: "Whole", replaces: slot.keep.mock.calls[0]![0] };
  expect([...(await send(reply, GROUP)), ...(await send(reply, GROUP))]).toEqual([
    reply.replaces,
    reply.replaces,
  ]);
  expect(telegram.sent.map(({ text }) => text)).toEqual(["Whole"]);

  telegram.remove(telegram.sent[0]!.id);
  expect(await send(reply, GROUP)).not.toEqual([reply.replaces]);
  expect(telegram.sent).toHaveLength(2);
});

test("no username survives outside code, and the message stays within limits", async () => {
  const piece = fc.constantFrom(
    "@",
    "kim_lee",
    " ",
    "**",
    "`",
    "\n",
    "&#64;",
    "https://a.test/",
    "@abc ".repeat(400),
  );
  await fc.assert(
    fc.property(fc.array(piece), (pieces) => {
      for (const { html, plain } of formatForTelegram(pieces.join(""), true)) {
        const prose = html.replace(/<(pre|code)\b.*?<\/\1>/gs, " ").replace(/<[^>]*>/g, "");
        expect(`${prose} ${readText(plain).text}`).not.toMatch(/(?<!\w)@\w/);
        readText(html, "HTML");
      }
    }),
    { seed: 1 },
  );
  expect(formatForTelegram("kim@a.test `@types/node`", true)[0]!.html).toBe(
    "kim@a.test <code>@types/node</code>",
  );
});
