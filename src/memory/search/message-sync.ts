import { HOUR, MINUTE } from "../../base/time.ts";
import { toStoredMessage } from "../../chat/messages.ts";
import type { Row } from "../../store/schema.ts";
import type { Db } from "../../store/store.ts";
import { wordsOf } from "../../text/words.ts";
import { chunksOf } from "./chunks.ts";
import { entryOf } from "./entries.ts";
import { type Entry, type IndexFile, STRETCH_ENTRIES, STRETCH_SIZE, StaleIndex } from "./index-file.ts";

export type MessageRow = Row<"messages">;

const BATCH_ROWS = 50;
const BATCH_CHARS = 20_000;
/** A longer silence ends a sitting. */
const SITTING_GAP_MS = HOUR;
/** How long a voice note's transcript is waited for. */
const ARRIVAL_MS = 5 * MINUTE;
/** How many later messages of its space may overtake one whose transaction is still open. */
const MOST_OVERTAKING = 2000;

interface Sitting {
  id: number;
  at: number;
  asked: number;
}

/** Of notices, only those that pass something on, such as a task's result. */
export function isSpoken({ role, details }: MessageRow): boolean {
  return role === "user" || role === "assistant" || (role === "notice" && "source" in JSON.parse(details));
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

function cursorOf(index: IndexFile): number {
  return index.sql<number | null>("select max(message) from seen").pluck().get() ?? 0;
}

/** The last message that the index has read, and the sum of the ids of those after `floor`. */
function seenAfter(index: IndexFile, floor: number): { cursor: number; checksum: number } {
  const sql =
    "select coalesce(max(message), 0) as cursor, total(message) as checksum from seen where message > ?";
  return index.sql<{ cursor: number; checksum: number }>(sql).get(floor) ?? { cursor: 0, checksum: 0 };
}

/** Above zero if the store has messages between `floor` and the cursor that the index lacks; below, if some are gone. */
async function surplusAfter(db: Db, space: string, index: IndexFile, floor: number): Promise<number> {
  const { cursor, checksum } = seenAfter(index, floor);
  const { sum } = await db
    .selectFrom("messages")
    .select(({ fn }) => fn.sum("id").as("sum"))
    .where("space", "=", space)
    .where("id", ">", floor)
    .where("id", "<=", cursor)
    .executeTakeFirstOrThrow();
  return Number(sum) - checksum;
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
  if ((await surplusAfter(db, space, index, 0)) !== 0) throw new StaleIndex();
  index.set("accounts", accounts);
}

function addMessages(index: IndexFile, rows: MessageRow[]): void {
  const entries: Entry[] = [];
  const members = [...new Set([...index.authors(), ...rows.flatMap((row) => authorOf(row) ?? [])])].flatMap(
    wordsOf,
  );
  for (const row of rows.filter(isSpoken)) {
    const { conversation, at, id: message } = row;
    let last = index.sql<Sitting>("select * from sittings where conversation = ?").get(conversation);
    const author = authorOf(row);
    for (const text of chunksOf(row.text)) {
      const before = last && Math.abs(at - last.at) <= SITTING_GAP_MS ? last : undefined;
      const id = before && before.id % STRETCH_SIZE < STRETCH_ENTRIES ? before.id + 1 : index.newStretch();
      const entry = entryOf({ id, at, text, message, author, answers: before?.asked ?? 0 }, "", members);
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
  // PostgreSQL gives out ids before the commit, so a message may appear behind the cursor.
  const floor =
    index
      .sql<number>("select message from seen order by message desc limit 1 offset ?")
      .pluck()
      .get(MOST_OVERTAKING) ?? 0;
  const surplus = await surplusAfter(db, space, index, floor);
  if (surplus < 0) throw new StaleIndex();
  let cursor = surplus > 0 ? floor : cursorOf(index);
  for (;;) {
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
      // Some were read before, or meanwhile by another process.
      const see = index.sql("insert or ignore into seen values (?)");
      const unseen = batch.filter(({ id }) => see.run(id).changes > 0);
      addMessages(index, unseen);
    });
    cursor = last.id;
    if (batch.length < BATCH_ROWS && chars <= BATCH_CHARS) return;
    yield;
  }
}
