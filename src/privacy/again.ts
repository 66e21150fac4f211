import * as z from "zod";
import { unlessRefused } from "../base/errors.ts";
import type { Uses } from "../chat/core.ts";
import type { Row } from "../store/schema.ts";
import type { Db } from "../store/store.ts";
import { Contents } from "./contents.ts";
import { Phrase } from "./phrase.ts";
import { eraseSpace, scrubSpace } from "./places.ts";
import { type Pointer, pointerSchema, pointersTo, textAt } from "./pointers.ts";
import type { Live, Site } from "./sites.ts";

// What a restore needs, to forget again what was forgotten after its backup.

/** Followed by the request's id. The note belongs to no space, so it outlasts an erasure. */
const FORGOT = "forgot ";

const noteSchema = z.object({
  at: z.number(),
  /** The asker's own comes first. Without pointers, everything was erased. */
  spaces: z.array(z.object({ space: z.string(), pointers: z.array(pointerSchema).optional() })),
});

/** Call before anything is removed. After a crash the first note stands, since the text is partly gone. */
export async function noteForgetting(
  core: Live,
  { id, at }: Row<"forgettings">,
  spaces: string[],
  contents: Contents | undefined,
): Promise<void> {
  const note: z.output<typeof noteSchema> = { at, spaces: [] };
  for (const space of spaces)
    note.spaces.push({ space, pointers: contents && (await pointersTo(core, space, contents)) });
  await keep(core.store.db, { space: "", name: FORGOT + id, value: JSON.stringify(note) });
}

/** Resolves with false if it was there already. */
async function keep(db: Db, note: Row<"preferences">): Promise<boolean> {
  const insert = db.insertInto("preferences").values(note).returning("name");
  return Boolean(await insert.onConflict((conflict) => conflict.doNothing()).executeTakeFirst());
}

/**
 * Repeats, in an unpacked backup, each forgetting after `since` that only a home's preferences know of.
 * Resolves with the spaces whose text it did not find: the backup lacks it, or has it in another place.
 */
export async function forgetAgain(
  backup: Site & Uses<"store">,
  later: Row<"preferences">[],
  since: number,
): Promise<string[]> {
  const notes: z.output<typeof noteSchema>[] = [];
  for (const row of later.filter(({ name }) => name.startsWith(FORGOT))) {
    const note = noteSchema.parse(JSON.parse(row.value));
    if (note.at >= since && (await keep(backup.store.db, row))) notes.push(note);
  }
  const unsure = new Set<string>();
  // In their order, since each was noted in texts from which the earlier ones had been cut.
  for (const { spaces } of notes.sort((a, b) => a.at - b.at)) {
    const isErasure = spaces.every(({ pointers }) => !pointers);
    const contents = await contentsWithout(backup, spaces);
    for (const { space } of spaces) {
      if (isErasure) await eraseSpace(backup, space, Date.now());
      else if (contents) await scrubSpace(backup, space, contents);
    }
    if (!isErasure && contents?.damaged.size !== 0 && spaces[0]) unsure.add(spaces[0].space);
  }
  // A request that was waiting for its button holds the text too.
  await backup.store.db.deleteFrom("forgettings").where("state", "=", "asked").execute();
  if (notes.length > 0) await backup.store.purge("all");
  return [...unsure];
}

async function contentsWithout(
  backup: Site,
  spaces: { space: string; pointers?: Pointer[] }[],
): Promise<Contents | undefined> {
  for (const { space, pointers } of spaces) {
    const text = pointers && (await textAt(backup, space, pointers));
    if (text) return unlessRefused(() => new Contents(new Phrase(text)));
  }
  return undefined;
}
