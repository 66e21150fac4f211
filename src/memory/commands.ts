import { changeLandedBy } from "../changes/changes.ts";
import { appendLines, linesOf } from "../changes/lines.ts";
import { changeOf } from "../changes/outcome.ts";
import { savedLine } from "../chat/change-lines.ts";
import type { Uses } from "../chat/core.ts";
import type { Command } from "../chat/feature.ts";
import { addMessage } from "../chat/messages.ts";
import { fold } from "../text/fold.ts";
import { codeBlock, oneLine } from "../text/strings.ts";
import { isBinary, textIn, withText } from "../workspace/file.ts";

const MEMORY = "MEMORY.md";
const LONGEST_IN_CHAT = 8000;

export function memoryCommands({
  store,
  workspace,
  ledger,
}: Uses<"store" | "workspace" | "ledger">): Command[] {
  return [
    {
      name: "memory",
      description: "Show what I remember",
      run: ({ conversation }) => {
        const file = workspace.jail(conversation.space).read(MEMORY);
        const text = textIn(file).trim();
        if (text === "") return "I remember nothing yet. Tell me with /remember, or just chat.";
        if (text.length <= LONGEST_IN_CHAT) return codeBlock(text);
        return { text: "Here is all of it.", files: [{ name: MEMORY, bytes: Buffer.from(`${text}\n`) }] };
      },
    },
    {
      name: "remember",
      usage: "TEXT",
      description: "Save a fact or preference",
      run: async ({ conversation, args, key }) => {
        const { space } = conversation;
        if (args === "") return "What should I remember? For example: /remember I prefer metric units";
        const repeated = await changeLandedBy(store.db, space, key);
        if (repeated) return savedLine(repeated);

        const before = workspace.jail(space).read(MEMORY);
        if (isBinary(before))
          return `Not saved: ${MEMORY} is not text. Save it as plain text, and try again.`;
        const line = `- ${args.replace(/^[-*]\s+/, "").replace(/\s+/g, " ")}`;
        const known = "I remember that already.";
        if (linesOf(before).some((other) => fold(other) === fold(line))) return known;
        const outcome = await ledger.land({
          ...{ space, origin: "chat", run: key, key, isConfirmed: true },
          files: [{ path: MEMORY, before, after: withText(before, appendLines(textIn(before), line)) }],
          evidence: [oneLine(args, 500)],
          record: async ({ db }, landed) => {
            await addMessage(db, conversation, {
              role: "notice",
              text: `${savedLine(landed).text}, by /remember.`,
            });
          },
        });
        const change = changeOf(outcome);
        return change ? savedLine(change) : known;
      },
    },
  ];
}
