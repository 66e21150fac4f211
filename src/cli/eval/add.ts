import { stringify } from "yaml";
import { UserError } from "../../base/errors.ts";
import { type Change, findChange } from "../../changes/changes.ts";
import type { Uses } from "../../chat/core.ts";
import { type StoredMessage, toStoredMessage } from "../../chat/messages.ts";
import { sourceOf } from "../../evolution/evidence.ts";
import type { Db } from "../../store/store.ts";
import { decodeText } from "../../text/encoding.ts";
import { bothEnds } from "../../text/strings.ts";
import { isBinary } from "../../workspace/file.ts";
import type { Case, Turn } from "./cases.ts";
import { scrubber } from "./scrub.ts";

const SEARCHED_MESSAGES = 2000;
const MESSAGES_AROUND = 6;
const MOST_TURN_CHARS = 4000;

/** Stores the chat behind an undone change as a case that should stay quiet, and resolves with its YAML. */
export async function addCase(
  { store, ledger }: Uses<"store" | "ledger">,
  space: string,
  number: number,
): Promise<string> {
  const change = await findChange(store.db, space, { number });
  if (!change) throw new UserError(`There is no change #${number} in ${space}.`);
  if (change.origin !== "review") throw new UserError(`#${number} was not made by a review.`);
  if (change.state !== "undone")
    throw new UserError(`#${number} is still kept. Only an undone change can be added.`);

  const messages = await messagesBehind(store.db, change);
  const accounts = await store.db.selectFrom("accounts").select("name").execute();
  const scrub = scrubber(accounts.map(({ name }) => name));
  const files = (await ledger.diff(change)).flatMap(({ path, before }) =>
    before && !isBinary(before) ? [[scrub(path), scrub(decodeText(before.bytes))]] : [],
  );
  const added: Case = {
    name: `undone-${number}`,
    expect: "quiet",
    ...(files.length > 0 && { files: Object.fromEntries(files) }),
    chat: turnsOf(messages, (text) => bothEnds(scrub(text), MOST_TURN_CHARS)),
  };
  // Long lines are not folded, so that the text can be found as it was written.
  const text = stringify([added], { lineWidth: 0 });
  await store.db
    .insertInto("eval_cases")
    .values({ id: change.id, space, text })
    .onConflict((conflict) => conflict.column("id").doUpdateSet({ text }))
    .execute();
  return text;
}

/** The messages that a change quotes, and a few on either side. */
async function messagesBehind(
  db: Db,
  { space, number, evidence, createdAt }: Change,
): Promise<StoredMessage[]> {
  const rows = await db
    .selectFrom("messages")
    .selectAll()
    .where("space", "=", space)
    .where("at", "<=", createdAt)
    .where("role", "!=", "notice")
    .orderBy("id", "desc")
    .limit(SEARCHED_MESSAGES)
    .execute();
  const newestFirst = { from: 0, to: 0, transcript: "", messages: rows.map(toStoredMessage) };
  const quoted = new Set(evidence.map((quote) => sourceOf(quote, newestFirst)?.id));
  const latest = rows.find(({ id }) => quoted.has(id));
  if (!latest) throw new UserError(`The messages behind #${number} are no longer stored.`);
  const chat = rows.filter(({ conversation }) => conversation === latest.conversation).reverse();
  const first = chat.findIndex(({ id }) => quoted.has(id));
  return chat
    .slice(Math.max(0, first - MESSAGES_AROUND), chat.indexOf(latest) + 1 + MESSAGES_AROUND)
    .map(toStoredMessage);
}

/** A call's arguments are left out, since they are where addresses and paths gather. */
function turnsOf(messages: StoredMessage[], clean: (text: string) => string): Turn[] {
  const toolOf = new Map<string, string>();
  return messages.flatMap((message): Turn[] => {
    const text = clean(message.text);
    if (message.role === "user") return [message.forwarded ? { forwarded: text } : { person: text }];
    if (message.role === "tool") return [{ tool: toolOf.get(message.callId) ?? "tool", result: text }];
    if (message.role === "assistant") for (const { id, name } of message.calls) toolOf.set(id, name);
    return text ? [{ assistant: text }] : [];
  });
}
