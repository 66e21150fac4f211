import type { Selectable } from "kysely";
import { HOUR, MINUTE } from "../../base/time.ts";
import { toStoredMessage } from "../../chat/messages.ts";
import type { Tables } from "../../store/schema.ts";
import type { Db } from "../../store/store.ts";
import { chunksOf } from "./chunks.ts";
import { entryOf } from "./entries.ts";
import { type Entry, type IndexFile, STRETCH_ENTRIES, STRETCH_SIZE, StaleIndex } from "./index-file.ts";

export type MessageRow = Selectable<Tables["messages"]>;

const BATCH_ROWS = 50;
const BATCH_CHARS = 20_000;
/** A longer silence ends a sitting. */
const SITTING_GAP_MS = HOUR;
/** How long a voice note's transcript is waited for. */
const ARRIVAL_MS = 5 * MINUTE;

interface Sitting {
  id: number;
  at: number;
  asked: number;
}

export function isSpoken({ role }: MessageRow): boolean {
  return role === "user" || role === "assistant";
}

/** Known in groups and for imports. In a private chat the author is an account's id. */
export function authorOf(row: MessageRow): string | null {
  const { speaker, importId } = JSON.parse(row.details);
  return speaker ?? (importId === undefined ? null : row.author);
}

function isArriving(row: MessageRow): boolean {
  if (row.role !== "user" || row.at < Date.now() - ARRIVAL_MS) return false;
  const message = toStoredMessage(row);
  return message.role === "user" && (message.received?.length ?? 0) < (message.attachments?.length ?? 0);
}

/** Messages change spaces only along with an account, so they are counted again only then. */
async function assertNoneMoved(db: Db, space: string, index: IndexFile): Promise<void> {
  const rows = await db
    .selectFrom("accounts")
    .select("id")
    .where("space", "=", space)
    .orderBy("id")
    .execute();
  const accounts = rows.map(({ id }) => id).join(" ");
  if (accounts === index.get("accounts")) return;
  const [cursor = 0, checksum = 0] = index.write(() => [
    index.get<number>("cursor"),
    index.get<number>("checksum"),
  ]);
  const { sum } = await db
    .selectFrom("messages")
    .select(({ fn }) => fn.sum("id").as("sum"))
    .where("space", "=", space)
    .where("id", "<=", cursor)
    .executeTakeFirstOrThrow();
  if (Number(sum) !== checksum) throw new StaleIndex();
  index.set("accounts", accounts);
}

export function addMessages(index: IndexFile, rows: MessageRow[]): void {
  const entries: Entry[] = [];
  for (const row of rows.filter(isSpoken)) {
    const { conversation, at, id: message } = row;
    let last = index.sql<Sitting>("select * from sittings where conversation = ?").get(conversation);
    const author = authorOf(row);
    for (const text of chunksOf(row.text)) {
      const before = last && Math.abs(at - last.at) <= SITTING_GAP_MS ? last : undefined;
      const id = before && before.id % STRETCH_SIZE < STRETCH_ENTRIES ? before.id + 1 : index.newStretch();
      const entry = entryOf({ id, at, text, message, author, answers: before?.asked ?? 0 });
      entries.push(entry);
      last = { id, at, asked: Number(entry.asks > 0) };
    }
    if (last)
      index.sql("replace into sittings values (?, ?, ?, ?)").run(conversation, last.id, last.at, last.asked);
  }
  index.add(entries);
}

/** Indexes the space's new messages, and yields wherever other work may take a turn. */
export async function* syncMessages(db: Db, space: string, index: IndexFile): AsyncGenerator<void> {
  await assertNoneMoved(db, space, index);
  for (;;) {
    const cursor = index.get<number>("cursor") ?? 0;
    const rows = await db
      .selectFrom("messages")
      .selectAll()
      .where("space", "=", space)
      .where("id", ">", cursor)
      .orderBy("id")
      .limit(BATCH_ROWS)
      .execute();
    const batch: MessageRow[] = [];
    let chars = 0;
    for (const row of rows) {
      if (chars > BATCH_CHARS || isArriving(row)) break;
      batch.push(row);
      if (isSpoken(row)) chars += row.text.length;
    }
    const last = batch.at(-1);
    if (!last) return;
    index.write(() => {
      // Another process may have indexed these meanwhile.
      if ((index.get("cursor") ?? 0) !== cursor) return;
      addMessages(index, batch);
      index.set("cursor", last.id);
      index.increase(
        "checksum",
        batch.reduce((sum, { id }) => sum + id, 0),
      );
    });
    if (batch.length < BATCH_ROWS && chars <= BATCH_CHARS) return;
    yield;
  }
}
