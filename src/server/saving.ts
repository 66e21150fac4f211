import { newId } from "../base/id.ts";
import type { Change, Touched } from "../changes/changes.ts";
import { changeOf } from "../changes/outcome.ts";
import { latestChat } from "../chat/admission.ts";
import { savedLine } from "../chat/change-lines.ts";
import type { Uses } from "../chat/core.ts";
import { addMessage } from "../chat/messages.ts";
import { literal, oneLine } from "../text/strings.ts";
import type { Draft } from "../workspace/draft.ts";
import type { Caller } from "./callers.ts";
import { refuse } from "./handler.ts";

/** Lands a caller's draft as one change. The model hears of it, and so does the person if it was someone else's doing. */
export async function save(
  core: Uses<"settings" | "ledger" | "outbox">,
  caller: Caller,
  { space, changes }: Pick<Draft, "space" | "changes">,
  what: string,
  { key = newId(), elsewhere }: { key?: string; elsewhere?: Touched[] } = {},
): Promise<Change | null> {
  const summary = oneLine(what, 300);
  const outcome = await core.ledger.land({
    ...{ space, origin: "import", run: key, key, summary, files: changes, elsewhere, isConfirmed: true },
    async record(tx, landed) {
      const chat = await latestChat(tx.db, core.settings, space);
      if (!chat) return;
      const saved = savedLine(landed);
      const text = `${literal(summary)}\n${saved.text}`;
      await addMessage(tx.db, chat, { role: "notice", text });
      if (caller.chat.space !== space) await core.outbox.enqueue(tx, chat, { ...saved, text, silent: true });
    },
  });
  if (outcome.kind === "clashed") refuse(409, outcome.reason);
  return changeOf(outcome) ?? null;
}
