import { expect, test } from "vitest";
import { identifyPerson } from "../../src/chat/accounts.ts";
import { conversationAt, touchConversation } from "../../src/chat/conversations.ts";
import { assistantOf } from "../../src/chat/feature.ts";
import { createScope } from "../../src/chat/start-run.ts";
import type { Model } from "../../src/model/model.ts";
import { runSubtasks } from "../../src/tools/subtasks.ts";
import { openCore } from "../support/core.ts";

test("a fault in one sub-task keeps the others' results, and its text from the model", async () => {
  const core = await openCore();
  const model: Model = {
    name: "fake",
    async complete({ messages }) {
      if (messages[0]!.text.startsWith("broken")) throw new TypeError("an inner detail");
      return {
        message: { role: "assistant", text: "Found it.", calls: [] },
        usage: { model: "fake", inputTokens: 1, cachedTokens: 0, outputTokens: 1 },
        truncated: false,
      };
    },
  };
  const account = await identifyPerson(core.store.db, "terminal", { id: "ana", name: "Ana" });
  const conversation = conversationAt("terminal", { chat: "ana" }, account);
  await touchConversation(core.store.db, conversation);
  const parent = createScope(core, { kind: "chat", conversation, signal: new AbortController().signal });
  const report = await runSubtasks(core, assistantOf(model, []), parent, ["broken", "sound"]);
  expect(report).toMatch(/broken\nFailed: a fault.*sound\nFound it\./s);
  expect(report).not.toContain("inner detail");
});
