import { loadConversation } from "../chat/conversations.ts";
import type { Uses } from "../chat/core.ts";
import type { Tables } from "../store/schema.ts";
import { untouched } from "./answers.ts";
import { Contents } from "./contents.ts";
import { Phrase } from "./phrase.ts";
import { eraseSpace, scrubSpace, spacesOf } from "./places.ts";
import { whileQuiet } from "./quiet.ts";

type Parts = Uses<"store" | "workspace" | "ledger" | "outbox" | "channels">;

const OUT_OF_REACH =
  "Out of my reach are backups, a database server's own files, and the copies that the chat platform and the model's provider keep.";

/** Does what is left to do of a confirmed request, which may be nothing. */
export function carryOut(core: Parts, space: string, id: string): Promise<void> {
  const { store, outbox } = core;
  return store.locks.hold(`forget-${space}`, async () => {
    const request = await store.db
      .selectFrom("forgettings")
      .selectAll()
      .where("id", "=", id)
      .where("state", "!=", "asked")
      .executeTakeFirst();
    if (!request) return;
    const text = request.state === "scrubbed" ? request.answer : await scrub(core, request);
    await store.purge("all");
    await store.write(async (tx) => {
      await tx.db.deleteFrom("forgettings").where("id", "=", id).execute();
      await outbox.enqueue(tx, await loadConversation(tx.db, request.conversation), { text });
    });
  });
}

/** Ends by dropping the request's own copy of the text. Resolves with the answer. */
async function scrub(core: Parts, { id, space, text, at }: Tables["forgettings"]): Promise<string> {
  const { store } = core;
  const spaces = await spacesOf(store.db, space);
  const contents = text === null ? undefined : new Contents(new Phrase(text));
  await whileQuiet(core, space, id, async () => {
    for (const one of spaces) await (contents ? scrubSpace(core, one, contents) : eraseSpace(core, one, at));
  });
  const lines = contents
    ? ["Forgotten. Other changes can still be undone.", ...(await untouched(core, space, contents))]
    : ["Erased. You still have access, and we start from nothing."];
  const answer = [...lines, OUT_OF_REACH].join("\n\n");
  await store.write(async ({ db }) => {
    await db.deleteFrom("forgettings").where("space", "in", spaces).where("state", "=", "asked").execute();
    await db
      .updateTable("forgettings")
      .set({ text: "", state: "scrubbed", answer })
      .where("id", "=", id)
      .execute();
  });
  return answer;
}
