import { setImmediate as nextTurn } from "node:timers/promises";
import * as z from "zod";
import { historyOf } from "../base/home.ts";
import { SECOND } from "../base/time.ts";
import { versionsInHistory } from "../changes/rewrite.ts";
import { decodeText } from "../text/encoding.ts";
import { type TreeEntry, treeOf } from "../workspace/tree.ts";
import type { Contents } from "./contents.ts";
import { findInFiles, readEntry } from "./files.ts";
import { Inside } from "./inside.ts";
import { untyped } from "./rules.ts";
import type { Site } from "./sites.ts";

// A restore has to forget a text again, but to keep the text, or even a hash of it, would not be forgetting.
// So only the places where it stood are kept. A backup that holds the text has it there, and gives it back.

export const pointerSchema = z.object({
  /** Tells one text from all others, by nothing that it says. */
  label: z.string(),
  start: z.number(),
  end: z.number(),
});

export type Pointer = z.output<typeof pointerSchema>;

type Texts = AsyncIterable<[label: string, text: string]>;

const PAGE = 500;
/** The oldest place is in the most backups. Files come and go, so more of those are noted. */
const MOST = { records: 2, files: 20 };

export async function pointersTo(site: Site, space: string, contents: Contents): Promise<Pointer[]> {
  const { phrase } = contents;
  const first = async (most: number, texts: Texts): Promise<Pointer[]> => {
    const pointers: Pointer[] = [];
    for await (const [label, text] of texts) {
      const span = await phrase.firstSpanIn(text);
      if (span && pointers.push({ label: `${label} ${text.length}`, ...span }) === most) break;
    }
    return pointers;
  };
  const inFiles = await first(
    MOST.files,
    fileTexts(site, space, findInFiles(site.workspace.jail(space), contents)),
  );
  const inRecords: Pointer[] = [];
  for (const texts of recordTexts(site, space)) inRecords.push(...(await first(MOST.records, texts)));
  return [...inRecords, ...inFiles];
}

/** The text that stands where the pointers say, in a copy of the home from before it was forgotten. */
export async function textAt(site: Site, space: string, pointers: Pointer[]): Promise<string | undefined> {
  const files = treeOf(site.workspace.jail(space).roots.space, { onUnreadable() {} });
  const isPointedAt = (entry: TreeEntry): boolean =>
    pointers.some(({ label }) => label.startsWith(labelOf(entry)));
  for (const texts of [...recordTexts(site, space), fileTexts(site, space, files, isPointedAt)]) {
    const found = new Map<Pointer, Set<string>>();
    for await (const [label, text] of texts) {
      const pointer = pointers.find((one) => one.label === `${label} ${text.length}`);
      if (pointer) found.getOrInsert(pointer, new Set()).add(text.slice(pointer.start, pointer.end));
    }
    // Two files may be alike in size and time.
    const [text] = found.values().find(({ size }) => size === 1) ?? [];
    if (text) return text;
  }
  return undefined;
}

function recordTexts(site: Site, space: string): Texts[] {
  return [
    rowTexts(site, space, "messages", "text", "at"),
    rowTexts(site, space, "jobs", "content", "updated_at"),
    versionTexts(site, space),
  ];
}

async function* rowTexts({ store }: Site, space: string, table: string, column: string, time: string): Texts {
  if (!store) return;
  const all = untyped(store.db).selectFrom(table).select(["id", column, time]).where("space", "=", space);
  for (let query = all; ; await nextTurn()) {
    const rows = await query.orderBy("id").limit(PAGE).execute();
    for (const row of rows) yield [`${table} ${row.id} ${row[time]}`, String(row[column])];
    if (rows.length < PAGE) return;
    query = all.where("id", ">", rows.at(-1)?.id);
  }
}

async function* versionTexts({ workspace }: Site, space: string): Texts {
  let number = 0;
  try {
    for await (const { bytes } of versionsInHistory(historyOf(workspace.home, space)))
      yield [`version ${++number}`, decodeText(bytes)];
  } catch {
    // A damaged history has nothing to point at, and forgetting names it.
  }
}

/** An archive keeps a file's time to the second. */
function labelOf({ stats }: TreeEntry): string {
  return `file ${stats.size} ${Math.floor(stats.mtime.getTime() / SECOND)} `;
}

async function* fileTexts(
  { workspace }: Site,
  space: string,
  entries: AsyncIterable<TreeEntry>,
  isWanted: (entry: TreeEntry) => boolean = () => true,
): Texts {
  for await (const entry of entries) {
    if (!entry.stats.isFile() || !isWanted(entry)) continue;
    yield [`${labelOf(entry)}name`, entry.path];
    const bytes = readEntry(entry, workspace.jail(space).maxFileBytes);
    let part = 0;
    for await (const text of bytes ? new Inside(false).texts(entry.path, bytes) : [])
      yield [`${labelOf(entry)}${++part}`, text];
  }
}
