import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { Repository } from "../../src/changes/git.ts";
import { changeOf } from "../../src/changes/outcome.ts";
import { identifyPerson } from "../../src/chat/accounts.ts";
import { conversationAt, touchConversation } from "../../src/chat/conversations.ts";
import { announce } from "../../src/evolution/notes.ts";
import { reverseOutsideChat } from "../../src/evolution/undo.ts";
import { textFile } from "../../src/workspace/file.ts";
import { eventually } from "../support/bot.ts";
import { openCore } from "../support/core.ts";

/** A chat whose platform notes, for each message, whether MEMORY.md was there at that moment. */
async function openChat() {
  const sent: [string, boolean][] = [];
  const channel: any = {
    parts: (_: unknown, { text }: { text: string }) => [
      async () => String(sent.push([text, existsSync(join(core.home.spaces, space, "MEMORY.md"))])),
    ],
  };
  const core = await openCore({ MULL_ACCESS: "open" }, undefined, new Map([["telegram", channel]]));
  const person = await identifyPerson(core.store.db, "telegram", { id: "1", name: "Ana" });
  const chat = conversationAt("telegram", { chat: "1" }, person);
  await touchConversation(core.store.db, chat);
  const { space } = chat;
  const learn = () =>
    core.ledger.land({
      ...{ space, origin: "review", run: "run", key: "key", summary: "tea" },
      files: [{ path: "MEMORY.md", before: undefined, after: textFile("- Tea\n") }],
      record: (tx, change, files) => announce(core, tx, chat, change, files),
    });
  /** Stops the next landing between its transaction and its files, until `goOn` settles. */
  const stallAfterCommit = (goOn: () => Promise<unknown>) => {
    const write = core.store.write.bind(core.store);
    vi.spyOn(core.store, "write").mockImplementationOnce(async (work) => {
      const result = await write(work);
      await goOn();
      return result;
    });
  };
  return { core, chat, sent, learn, stallAfterCommit };
}

test("a change is announced only once its files are in place", async () => {
  const { core, sent, learn, stallAfterCommit } = await openChat();
  const waited = vi.spyOn(core.ledger, "locked");
  // The note has either gone out early, or is waiting for the space.
  stallAfterCommit(() => eventually(() => expect(sent.length + waited.mock.calls.length).toBe(2)));
  await learn();
  await core.outbox.workers.idle();
  expect(sent).toEqual([[expect.stringContaining("Learned #1"), true]]);
});

test("a change that cannot be finished holds back its note, but not the rest of the chat", async () => {
  const { core, chat, sent, learn } = await openChat();
  const broken = vi.spyOn(Repository.prototype, "acceptPending").mockRejectedValue(new Error("I/O error"));
  await learn();
  await core.outbox.send(chat, { text: "Hello" });
  await core.outbox.workers.idle();
  broken.mockRestore();
  expect(sent.map(([text]) => text)).toEqual(
    expect.arrayContaining(["Hello", expect.stringContaining("can't finish writing")]),
  );
  expect(sent).toHaveLength(2);
  await core.outbox.wakeDue();
  await eventually(() => expect(sent[2]).toEqual([expect.stringContaining("Learned #1"), true]));
});

test("an undo from the command line or the API that dies right after its transaction is still told", async () => {
  const { core, sent, learn, stallAfterCommit } = await openChat();
  const change = changeOf(await learn())!;
  await core.outbox.workers.idle();
  stallAfterCommit(() => Promise.reject(new Error("killed")));
  const request = { direction: "undo", change, actor: undefined } as const;
  await expect(reverseOutsideChat(core, request, (reply) => reply)).rejects.toThrow("killed");
  await core.outbox.workers.idle();
  expect(sent[1]).toEqual(["Undone #1: tea", false]);
});
