import { basename } from "node:path";
import type { Change } from "../changes/changes.ts";
import { diffButton, subjectOf, titleOf, touchedLines, undoButton } from "../chat/change-lines.ts";
import type { Conversation } from "../chat/conversations.ts";
import type { Uses } from "../chat/core.ts";
import { addMessage } from "../chat/messages.ts";
import { isNight } from "../chat/quiet-hours.ts";
import type { Tx } from "../store/store.ts";
import { literal, oneLine } from "../text/strings.ts";
import type { FileChange } from "../workspace/file.ts";

const MOST_ATTACHMENTS = 20;

export function verbOf({ origin }: Change): string {
  return origin === "review" ? "Learned" : origin === "consolidation" ? "Tidied" : "Saved";
}

/** Tells a chat of a background change, from its real diff. In a group, `speakerOf` names whose words a quote is. */
export async function announce(
  { settings, outbox }: Uses<"settings" | "outbox">,
  tx: Tx,
  conversation: Conversation,
  change: Change,
  changed: FileChange[],
  speakerOf: (quote: string) => string | undefined = () => undefined,
): Promise<void> {
  const speaker = (quote: string): string => speakerOf(quote) ?? (conversation.isGroup ? "Someone" : "You");
  const files = changed.flatMap(({ path, after }) =>
    path.startsWith("output/") && after?.bytes.length ? [{ name: basename(path), bytes: after.bytes }] : [],
  );
  const lines = [
    `${verbOf(change)} #${change.number}: ${titleOf(change)}`,
    ...touchedLines(change),
    ...change.evidence
      .slice(0, 3)
      .map((quote) => literal(`${speaker(quote)} said: “${oneLine(quote, 200)}”`)),
    literal(change.remark),
    files.length > MOST_ATTACHMENTS &&
      `The first ${MOST_ATTACHMENTS} files are attached. Ask me for the rest.`,
  ];
  const text = lines.filter(Boolean).join("\n");
  await addMessage(tx.db, conversation, { role: "notice", text });
  await outbox.enqueue(tx, conversation, {
    text,
    files: files.slice(0, MOST_ATTACHMENTS),
    buttons: [undoButton(change), diffButton(change)],
    subject: subjectOf(change),
    silent: change.origin !== "chat" && (await isNight(tx.db, settings, conversation)),
  });
}
