import { expect, test } from "vitest";
import { touchConversation } from "../../src/chat/conversations.ts";
import { addMessage, messagesInContext } from "../../src/chat/messages.ts";
import { markToolResults } from "../../src/store/migrations/results.ts";
import { openCore } from "../support/core.ts";

const HITS = [
  '[m7] (message from Mull, 2027-01-01) "I said so"',
  '[m8] (message from Ana, 2027-01-01) "She said so"',
  '[f1] (knowledge/a.md, 2027-01-01, outside text) "One\\ntwo"',
].join("\n");

const OLD: [tool: string, args: object, text: string, fields: object][] = [
  [
    "web_fetch",
    { url: "https://example.test/a?k=1" },
    "A page",
    { source: "the page https://example.test/a" },
  ],
  ["read", { path: "files/a.txt" }, "A file", { source: "the file files/a.txt" }],
  ["read", { path: "./MEMORY.md" }, "- Tea", {}],
  ["edit", { path: "MEMORY.md" }, "Edited MEMORY.md.", {}],
  [
    "write",
    {},
    "Error: The operator's check refused this: no",
    { isError: true, source: "the operator's check" },
  ],
  ["crm__find", {}, "Error: it is down", { isError: true, source: "a result of crm__find" }],
  [
    "memory_search",
    {},
    HITS,
    {
      passages: [
        { source: "recalled text (message from Mull)", text: 'I said so"', reply: 7 },
        { source: "recalled text (knowledge/a.md)", text: 'One two"' },
      ],
    },
  ],
];

test("tool results of earlier formats gain their failure and source, and keep their text", async () => {
  const { db } = (await openCore()).store;
  const chats = ["a", "b"].map((id) => ({
    id,
    space: "s",
    channel: "telegram",
    account: "telegram:1",
    address: { chat: id },
    isGroup: false,
  }));
  for (const chat of chats) await touchConversation(db, chat);
  // More than one page, with two chats that take turns and share a call id.
  const rounds = Array.from({ length: 20 }, () => OLD).flat();
  for (const [name, args, text] of rounds) {
    await addMessage(db, chats[0]!, {
      role: "assistant",
      text: "",
      calls: [{ id: "1", name, arguments: JSON.stringify(args) }],
    });
    await addMessage(db, chats[1]!, {
      role: "assistant",
      text: "",
      calls: [{ id: "1", name: "ls", arguments: "{}" }],
    });
    await addMessage(db, chats[0]!, { role: "tool", callId: "1", text });
    await addMessage(db, chats[1]!, { role: "tool", callId: "1", text: "a.txt" });
  }
  await markToolResults(db);
  const results = (await messagesInContext(db, "a")).filter(({ role }) => role === "tool");
  expect(results.map(({ id, run, at, role, author, ...rest }: any) => rest)).toEqual(
    rounds.map(([, , text, fields]) => ({ callId: "1", text, ...fields })),
  );
});
