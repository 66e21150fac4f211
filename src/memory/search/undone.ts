import { type Change, findChanges } from "../../changes/changes.ts";
import type { Db } from "../../store/store.ts";
import { wordsOrCharactersOf } from "../../text/words.ts";
import type { MessageRow } from "./message-sync.ts";

/** A run takes in no more messages than this in practice. */
const RUN_MESSAGES = 10;

/** Case, spacing and punctuation aside, as a quote may differ in these. */
function comparable(text: string): string {
  return ` ${wordsOrCharactersOf(text).join(" ")} `;
}

/** Tells whether a message holds words that one of these changes quotes. */
export function quoteTest(changes: Change[]): (message: { text: string }) => boolean {
  const quotes = changes
    .flatMap(({ evidence }) => evidence.map((quote) => comparable(quote.replace(/(?<=\s)\S*…$/, ""))))
    .filter((quote) => quote.trim());
  return ({ text }) => {
    const words = comparable(text);
    return quotes.some((quote) => words.includes(quote));
  };
}

/** Tells whether a message caused a change that is now undone. The reply counts too, since it often repeats it. */
export async function undoneCauses(
  db: Db,
  space: string,
): Promise<(message: MessageRow) => Promise<boolean>> {
  const changes = await findChanges(db, space, { state: "undone" });
  const runs = new Set(changes.map(({ run }) => run));
  const isQuoted = quoteTest(changes);
  return async (message) => {
    const { id, run, conversation, role } = message;
    if (run && runs.has(run)) return true;
    if (changes.length === 0) return false;
    if (isQuoted(message)) return true;
    if (role !== "assistant") return false;
    const before = await db
      .selectFrom("messages")
      .select(["run", "text"])
      .where("conversation", "=", conversation)
      .where("id", "<", id)
      .where("role", "=", "user")
      .orderBy("id", "desc")
      .limit(RUN_MESSAGES)
      .execute();
    return before.some((asked) => asked.run === run && isQuoted(asked));
  };
}
