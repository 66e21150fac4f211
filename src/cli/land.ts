import { newId } from "../base/id.ts";
import { changeOf } from "../changes/outcome.ts";
import { latestChat } from "../chat/admission.ts";
import { savedLine } from "../chat/change-lines.ts";
import type { Uses } from "../chat/core.ts";
import { literal } from "../text/strings.ts";
import type { Draft } from "../workspace/draft.ts";

/** Lands the operator's draft as one change, and tells the space's latest chat. Resolves with a line to print. */
export async function landAndTell(
  core: Uses<"settings" | "ledger" | "outbox">,
  { space, changes }: Draft,
  summary: string,
): Promise<string> {
  const key = newId();
  const outcome = await core.ledger.land({
    ...{ space, origin: "import", run: key, key, summary, files: changes },
    async record(tx, change) {
      const chat = await latestChat(tx.db, core.settings, space);
      const saved = savedLine(change);
      if (chat) await core.outbox.enqueue(tx, chat, { ...saved, text: `${literal(summary)}\n${saved.text}` });
    },
  });
  const change = changeOf(outcome);
  if (!change) return `Nothing to change in ${space}.`;
  return `Saved #${change.number} in ${space}. \`/undo ${change.number}\` in its chat takes it back.`;
}
