import { hash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Insertable } from "kysely";
import { findOwnKeys, findSecrets, withoutSecrets } from "../../base/secrets.ts";
import { secretsIn } from "../../base/settings.ts";
import type { Uses } from "../../chat/core.ts";
import type { Tables } from "../../store/schema.ts";
import type { Db } from "../../store/store.ts";
import { parseLine } from "./line.ts";

export interface Tally {
  added: number;
  known: number;
  bad: number;
  /** Of those added, how many lost a key or a password. */
  redacted: number;
}

const BATCH_ROWS = 500;
const BATCH_CHARS = 2 ** 20;
/** SQLite has no queue of writers, so a bot that waits for the lock needs gaps in which to find it free. */
const PAUSE_MS = 5;

/** The messages get no row in `conversations`, so search finds them, and no review or prompt does. */
export function importMessages(
  { store, settings }: Uses<"settings" | "store">,
  space: string,
  lines: AsyncIterable<Buffer>,
  onFault: (lineNumber: number, fault: string) => void,
): Promise<Tally> {
  return store.locks.hold(`import-${space}`, async () => {
    const tally = { added: 0, known: 0, bad: 0, redacted: 0 };
    const keys = secretsIn(settings);
    const storedIds = new Map<string, Set<string>>();
    const digestsInFile = new Map<string, string>();
    let batch: Insertable<Tables["messages"]>[] = [];
    let batchChars = 0;
    let lineNumber = 0;

    const refuse = (fault: string): void => {
      tally.bad++;
      onFault(lineNumber, fault);
    };
    const flush = async (): Promise<void> => {
      if (batch.length > 0) await store.write(({ db }) => db.insertInto("messages").values(batch).execute());
      tally.added += batch.length;
      [batch, batchChars] = [[], 0];
      await sleep(PAUSE_MS);
    };

    for await (const line of lines) {
      lineNumber++;
      const message = parseLine(line, settings.MULL_MAX_MESSAGE_CHARS);
      if (!message) continue;
      if ("fault" in message) {
        refuse(message.fault);
        continue;
      }
      const { id, author, text, at } = message;
      const conversation = `import:${space}:${message.conversation}`;
      const stored = storedIds.get(conversation) ?? (await importedIds(store.db, conversation));
      storedIds.set(conversation, stored);

      const key = JSON.stringify([message.conversation, id]);
      const digest = hash("sha1", text, "base64");
      const earlier = digestsInFile.get(key);
      if (!earlier) digestsInFile.set(key, digest);
      if (earlier && earlier !== digest)
        refuse("an earlier line has this id and conversation, with other text");
      else if (earlier || stored.has(id)) tally.known++;
      else {
        const details = JSON.stringify({ importId: id });
        const kept = withoutSecrets(text, [...findOwnKeys(text, keys), ...findSecrets(text)]);
        if (kept !== text) tally.redacted++;
        batch.push({ space, conversation, role: "user", author, text: kept, details, at });
        batchChars += text.length;
        if (batch.length === BATCH_ROWS || batchChars > BATCH_CHARS) await flush();
      }
    }
    await flush();
    return tally;
  });
}

async function importedIds(db: Db, conversation: string): Promise<Set<string>> {
  const rows = await db
    .selectFrom("messages")
    .select("details")
    .where("conversation", "=", conversation)
    .execute();
  return new Set(rows.map(({ details }) => JSON.parse(details).importId));
}
