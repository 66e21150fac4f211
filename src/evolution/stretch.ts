import { isNotRevoked } from "../chat/admission.ts";
import type { Uses } from "../chat/core.ts";
import { type StoredMessage, toStoredMessage } from "../chat/messages.ts";
import { openRun } from "../chat/runs.ts";
import { describeMessage } from "../chat/transcript.ts";

/** The oldest part of a conversation that no review has seen. */
export interface Stretch {
  /** The cursor before and after it. */
  from: number;
  to: number;
  messages: StoredMessage[];
  /** Its messages, and a little of what came before, each marked with where it came from. */
  transcript: string;
}

export const SLICE_CHARS = 24_000;
const MOST_MESSAGES = 400;
const EARLIER_MESSAGES = 2;

/** Takes whole exchanges up to about `limit` characters, and nothing of a run that is still going on. */
export async function nextStretch(
  { store: { db }, settings }: Uses<"store" | "settings">,
  conversation: string,
  from: number,
  limit: number,
): Promise<Stretch | undefined> {
  const inConversation = db.selectFrom("messages").selectAll().where("conversation", "=", conversation);
  const rows = await inConversation.where("id", ">", from).orderBy("id").limit(MOST_MESSAGES).execute();
  const running = await openRun(db, conversation, isNotRevoked(settings, "runs.account"));
  const messages: StoredMessage[] = [];
  const parts: string[] = [];
  let size = 0;
  for (const message of rows.map(toStoredMessage)) {
    const part = describeMessage(message, limit);
    const startsExchange = message.role === "user" && messages.some(({ role }) => role === "user");
    if (message.run === running?.id || (startsExchange && size + part.length > limit)) break;
    messages.push(message);
    parts.push(part);
    size += part.length;
  }
  const last = messages.at(-1);
  // Only a run with hundreds of tool calls can fill a whole slice with no word from a person.
  const isWorthReading = messages.some(({ role }) => role === "user") || messages.length === MOST_MESSAGES;
  if (!last || !isWorthReading) return undefined;

  const before = await inConversation
    .where("id", "<=", from)
    .where("role", "in", ["user", "assistant"])
    .orderBy("id", "desc")
    .limit(EARLIER_MESSAGES)
    .execute();
  const earlier = before.reverse().map((row) => describeMessage(toStoredMessage(row), 4000));
  const context =
    earlier.length > 0 ? [`<already-reviewed>\n${earlier.join("\n")}\n</already-reviewed>`] : [];
  return { from, to: last.id, messages, transcript: [...context, ...parts].join("\n") };
}
