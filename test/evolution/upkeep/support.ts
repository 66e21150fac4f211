import { join } from "node:path";
import { newId } from "../../../src/base/id.ts";
import { appendLines, linesOf } from "../../../src/changes/lines.ts";
import { changeOf } from "../../../src/changes/outcome.ts";
import { type Conversation, touchConversation } from "../../../src/chat/conversations.ts";
import { reverseInChat } from "../../../src/evolution/commands.ts";
import { askForUpkeep, upkeepRunner } from "../../../src/evolution/upkeep/jobs.ts";
import type { Model } from "../../../src/model/model.ts";
import { textFile } from "../../../src/workspace/file.ts";
import { putFile } from "../../support/bot.ts";
import { openCore } from "../../support/core.ts";

export const NOTE = "memory/2026-03-01.md";
export const owner = { account: "telegram:1", name: "Ana", isOwner: true };

/** An edit that names its lines by a word in each. */
export type Wish = [op: string, words: string[], text?: string];

export async function openSpace(env: Record<string, string> = {}) {
  const core = await openCore({ MULL_TIMEZONE: "UTC", ...env });
  const space = "telegram-1";
  const conversation: Conversation = {
    ...{ id: "telegram:1", space, channel: "telegram", account: owner.account },
    ...{ address: { chat: "1" }, isGroup: false },
  };
  await touchConversation(core.store.db, conversation);
  const requests: string[] = [];
  let wishes: Wish[] = [];
  const model: Model = {
    name: "scripted",
    async complete({ messages }) {
      const request = messages[0]!.text;
      requests.push(request);
      const numberOf = (word: string) =>
        Number.parseInt(request.split("\n").find((row) => row.includes(word))!, 10);
      const edits = wishes.map(([op, words, text]) => ({ op, lines: words.map(numberOf), text }));
      const calls = [{ id: newId(), name: "tidy", arguments: JSON.stringify({ edits }) }];
      const usage = { model: "scripted", inputTokens: 100, cachedTokens: 0, outputTokens: 20 };
      return { message: { role: "assistant", text: "", calls }, usage, truncated: false };
    },
  };
  const runner = upkeepRunner(core, model);
  const read = (path: string) => core.workspace.jail(space).read(path);
  const reverse =
    (kind: "undo" | "redo") =>
    async (number: number, force = false) =>
      (await reverseInChat(core, kind, { number }, { conversation, key: newId(), actor: owner, force })).text;
  return {
    ...{ core, space, conversation, model, runner, requests },
    text: (path = "MEMORY.md") => read(path)?.bytes.toString(),
    lines: (path = "MEMORY.md") => linesOf(read(path)),
    put: (path: string, text: string) => putFile(join(core.home.spaces, space, path), text),
    undo: reverse("undo"),
    redo: reverse("redo"),
    learn(line: string, path = "MEMORY.md") {
      const [key, before] = [newId(), read(path)];
      const files = [{ path, before, after: textFile(appendLines(before?.bytes.toString() ?? "", line)) }];
      return core.ledger
        .land({
          space,
          origin: "review",
          run: key,
          key,
          files,
          evidence: [line],
          isConfirmed: true,
        })
        .then(changeOf);
    },
    async tidy(...wanted: Wish[]) {
      wishes = wanted;
      await askForUpkeep(core, runner, conversation);
      await runner.workers.idle();
    },
  };
}
