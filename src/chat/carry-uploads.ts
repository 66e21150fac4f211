import { sql } from "kysely";
import type { Db } from "../store/store.ts";
import { walk } from "../workspace/disk.ts";
import { isWorking } from "../workspace/paths.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { toStoredMessage } from "./messages.ts";
import { freePathFor } from "./uploads.ts";

// When an account changes space, the files that its messages name go with it.

/** Puts the new paths of the files that were renamed into a text, which may be JSON. */
export type Rename = (text: string) => string;

/** Replaces nothing: a file whose name another has taken gets a number. A repeat finds the copies, and makes none. */
export async function copyUploads(
  workspace: Workspace,
  from: string,
  to: string,
  isWanted: (path: string) => boolean = () => true,
): Promise<Rename> {
  const [source, target] = [workspace.jail(from), workspace.jail(to)];
  const paths: string[] = [];
  for await (const [path, { size }] of walk(source.roots.space, (folder) => isWorking(`${folder}/file`)))
    if (isWorking(path) && isWanted(path) && size <= source.maxFileBytes) paths.push(path);

  const renamed = new Map<string, string>();
  const { free = [], taken = [] } = Object.groupBy(paths, (path) => (target.kind(path) ? "taken" : "free"));
  for (const path of [...free, ...taken]) {
    const file = source.read(path);
    if (!file) continue;
    const copy = freePathFor(target, path, file.bytes);
    if (!target.kind(copy)) workspace.write(to, copy, file);
    if (copy !== path) renamed.set(path, copy);
  }
  if (renamed.size === 0) return (text) => text;
  const anyPath = [...renamed.keys()].map((path) => RegExp.escape(path)).join("|");
  const whole = new RegExp(`(?:${anyPath})(?![.]?[\\p{L}\\p{N}_/-])`, "gu");
  return (text) => text.replace(whole, (path) => renamed.get(path) ?? path);
}

/** The paths under which an account's own attachments were saved. */
export async function uploadsOf(db: Db, space: string, account: string): Promise<Set<string>> {
  const rows = await db
    .selectFrom("messages")
    .selectAll()
    .where(
      "conversation",
      "in",
      db
        .selectFrom("conversations")
        .select("id")
        .where((eb) => eb.and({ space, account })),
    )
    .where("details", "like", '%"received"%')
    .execute();
  const received = rows
    .map(toStoredMessage)
    .flatMap((message) => (message.role === "user" && message.received) || []);
  return new Set(received.flatMap(({ path }) => path ?? []));
}

const NAMING_FILES = [
  ["messages", "text"],
  ["messages", "details"],
  ["web_messages", "text"],
  ["web_messages", "files"],
  ["jobs", "content"],
] as const;

export async function renameIn(db: Db, conversation: string, rename: Rename): Promise<void> {
  for (const [table, column] of NAMING_FILES) {
    const rows = await db
      .selectFrom(table)
      .select(["id", sql.ref<string>(column).as("value")])
      .where("conversation", "=", conversation)
      .where(sql.ref(column), "like", "%files/%")
      .execute();
    for (const { id, value } of rows) {
      const next = column === "details" ? inDetails(value, rename) : rename(value);
      if (next !== value)
        await db
          .updateTable(table)
          .set({ [column]: next })
          .where("id", "=", id)
          .execute();
    }
  }
}

/** A provider may have signed what it wants replayed, so that stays as it is. */
function inDetails(json: string, rename: Rename): string {
  const { replay, ...rest } = JSON.parse(json);
  return JSON.stringify({ ...JSON.parse(rename(JSON.stringify(rest))), replay });
}
